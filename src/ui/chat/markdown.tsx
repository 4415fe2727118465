// An agent's Markdown as elements. No HTML is ever parsed, so nothing in it can run, and nothing in it is fetched.
import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import type { ComponentChildren } from 'preact';
import { useMemo } from 'preact/hooks';
import { Krl } from '../editor/code.tsx';
import { Mention, Mentions } from './links.tsx';

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'", nbsp: '\u00a0' };
const decoded = (text: string) => text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name: string) => ENTITIES[name]!);

function Link({ href, children }: { href: string; children: ComponentChildren }) {
  if (href.startsWith('#/')) return <a href={href}>{children}</a>;
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <Mention text={href}>{children}</Mention>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function Table({ header, rows }: Tokens.Table) {
  return (
    <div class="card table-frame" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {header.map((cell, index) => (
              <th key={index}>{elements(cell.tokens)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {row.map((cell, column) => (
                <td key={column}>{elements(cell.tokens)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Inside a link nothing else is one. */
function element(token: MarkedToken, inLink: boolean): ComponentChildren {
  const inner = () => ('tokens' in token ? elements(token.tokens, inLink) : null);
  const named = (text: string, shown: ComponentChildren) => (inLink ? shown : <Mention text={text}>{shown}</Mention>);
  switch (token.type) {
    case 'paragraph':
      return <p dir="auto">{inner()}</p>;
    case 'heading':
      return <h3 dir="auto">{inner()}</h3>;
    case 'blockquote':
      return <blockquote dir="auto">{inner()}</blockquote>;
    case 'list': {
      const items = token.items.map((item, index) => <li key={index}>{elements(item.tokens)}</li>);
      return token.ordered ? (
        <ol dir="auto" start={Number(token.start)}>
          {items}
        </ol>
      ) : (
        <ul dir="auto">{items}</ul>
      );
    }
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'table':
      return <Table {...token} />;
    case 'code':
      return <pre tabIndex={0}>{token.lang === 'krl' ? <Krl source={token.text} /> : token.text}</pre>;
    case 'codespan':
      return named(token.text, <code>{token.text}</code>);
    case 'strong':
      return <strong>{/^[\p{L}\p{N} /]+$/u.test(token.text) ? named(token.text, token.text) : inner()}</strong>;
    case 'em':
      return <em>{inner()}</em>;
    case 'del':
      return <del>{inner()}</del>;
    case 'link':
      return <Link href={token.href}>{elements(token.tokens, true)}</Link>;
    case 'image':
      return inLink ? token.text : <Link href={token.href}>{token.text || token.href}</Link>;
    case 'br':
      return <br />;
    case 'hr':
      return <hr />;
    case 'text':
      if (token.tokens) return inner();
      return inLink ? decoded(token.text) : <Mentions text={decoded(token.text)} />;
    case 'escape':
      return token.text;
    case 'space':
    case 'def':
      return null;
    default:
      return token.raw;
  }
}

function elements(tokens: Token[] = [], inLink = false): ComponentChildren {
  return tokens.map((token) => element(token as MarkedToken, inLink));
}

export function Markdown({ text }: { text: string }) {
  return useMemo(() => {
    try {
      return <div class="markdown">{elements(Lexer.lex(text, { gfm: true, breaks: true }))}</div>;
    } catch {
      // Nested past the depth of the stack.
      return <p class="prose">{text}</p>;
    }
  }, [text]);
}
