import { type ErrorBody, PicoError } from '../../errors.ts';
import type { JsonMap } from '../../json.ts';
import { diagnosticJson, formatDiagnostic } from '../../krl/diagnostic-format.ts';
import type { Diagnostic } from '../../krl/diagnostics.ts';

const SHOWN_ERRORS = 5;
const LISTED = 100;

export type Attempt = 'install' | 'flush';

/** An install or flush that changed nothing. It is no fault: the event goes on, and rules hear of it. */
export class InstallFailure extends PicoError {
  /** What `wrangler:ruleset_install_failed` and `ruleset_flush_failed` carry. */
  readonly attrs: JsonMap;
  /** As first worded, before the runtime adds which rule asked. */
  readonly body: ErrorBody;

  private constructor(attempt: Attempt, url: string, reason: string, errors: object[], warnings: object[]) {
    const attrs = { url, rid: null, errors, warnings };
    super('failed', `${attempt}_failed`, `Could not ${attempt} ${url}; nothing was changed.${reason}`, { ...attrs });
    this.attrs = JSON.parse(JSON.stringify(attrs)) as JsonMap;
    this.body = this.toJSON();
  }

  static fromDiagnostics(attempt: Attempt, url: string, source: string, diagnostics: Diagnostic[]): InstallFailure {
    const ofSeverity = (severity: string) => diagnostics.filter((each) => each.severity === severity).slice(0, LISTED);
    const errors = ofSeverity('error');
    const frames = errors.slice(0, SHOWN_ERRORS).map((each) => `\n${formatDiagnostic(each, source, url)}`);
    const asJson = (list: Diagnostic[]) => list.map((each) => diagnosticJson(each, url));
    return new InstallFailure(attempt, url, frames.join('\n'), asJson(errors), asJson(ofSeverity('warning')));
  }

  /** Anything but a user's error, such as the engine stopping, stays what it is. */
  static from(attempt: Attempt, url: string, error: unknown): unknown {
    if (!(error instanceof PicoError) || error instanceof InstallFailure || error.code === 'outside_call') return error;
    const { line, column } = error.details;
    const { message } = error;
    return new InstallFailure(
      attempt,
      url,
      ` ${message}`,
      [{ severity: 'error', code: error.code, message, line, column }],
      [],
    );
  }
}
