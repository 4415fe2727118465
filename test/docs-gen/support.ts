import { analyze } from '../../src/surface/analyze.ts';

export function schemaOf(source: string) {
  const { schema, diagnostics } = analyze(source);
  if (!schema) throw new Error(JSON.stringify(diagnostics));
  return schema;
}

export const AWKWARD_TEXT = '<script>alert(1)</script> a|b *c* _d_ [e](javascript:f) &lt; \\ ![g](h) `';

/** Names and text that mean something to Markdown, HTML, JSON Schema or TypeScript. */
export const AWKWARD = `ruleset odd-one.index {
  meta { description <<# ${AWKWARD_TEXT} */ >> shares $find, constructor }
  global {
    /**
     * ${AWKWARD_TEXT}
     * @param $ref Map
     * @returns Map
     */
    $find = function($ref = {"$ref": "*/ missing.json"}, both = 1 || 2) { $ref }
    /** @deprecated */
    constructor = function() { 1 }
  }
  /**
   * ${AWKWARD_TEXT}
   * @attr note String ${AWKWARD_TEXT}
   * @attr "two words" Array optional
   * @attr __proto__ Number optional
   * @attr description Map optional
   * @example "<b>one</b>" {"note": "\`\`\` | </details>", "mode": "on"}
   */
  rule first {
    select when __proto__ __proto__ mode re#^(on|off)$# path re#^.*/#
    send_directive("got", event:attrs.delete("_headers"))
  }
  /** One way. */
  rule a_b { select when a b_c where event:attr("kind") == "x" }
  /** Another, with the same words. */
  rule ab { select when a_b c }
}`;
