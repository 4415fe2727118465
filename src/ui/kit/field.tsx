import { Search } from 'lucide-preact';
import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';

interface FieldProps {
  label: ComponentChildren;
  /** Shown beside the label, such as a type. */
  aside?: string;
  help?: string;
  problem?: string;
  warning?: string;
}

interface Control {
  id: string;
  'aria-describedby': string;
  'aria-invalid': boolean;
}

/** A label, a control, and the help or problem tied to it. */
export function Field(props: FieldProps & { children: (control: Control) => ComponentChildren }) {
  const id = useId();
  const { label, aside, help, problem, warning } = props;
  return (
    <div class="field">
      <div class="field-label">
        <label for={id}>{label}</label>
        {aside && <span class="faint">{aside}</span>}
      </div>
      {props.children({ id, 'aria-describedby': `${id}-help`, 'aria-invalid': problem !== undefined })}
      <div id={`${id}-help`} hidden={!help && !problem && !warning}>
        {problem && (
          <p class="field-problem" role="alert">
            {problem}
          </p>
        )}
        {warning && <p class="field-warning">{warning}</p>}
        {help && <p class="faint">{help}</p>}
      </div>
    </div>
  );
}

interface ValueProps extends FieldProps {
  value: string;
  onInput: (value: string) => void;
}

interface TextProps extends ValueProps {
  placeholder?: string;
  mono?: boolean;
  multiline?: boolean;
  required?: boolean;
  /** Never given to an agent that reads the screen. */
  secret?: boolean;
  /** Shown as dots too. */
  concealed?: boolean;
}

export function TextField({
  value,
  onInput,
  placeholder,
  mono,
  multiline,
  required,
  secret,
  concealed,
  ...field
}: TextProps) {
  const shared = {
    value,
    placeholder,
    class: mono ? 'mono' : undefined,
    spellcheck: false,
    autocomplete: concealed ? 'new-password' : 'off',
    autocapitalize: 'off' as const,
    'aria-required': required,
    'data-secret': secret || undefined,
    onInput: (event: { currentTarget: { value: string } }) => onInput(event.currentTarget.value),
  };
  return (
    <Field {...field}>
      {(control) =>
        multiline ? (
          <textarea {...control} {...shared} />
        ) : concealed ? (
          <input {...control} {...shared} type="password" />
        ) : (
          <input {...control} {...shared} />
        )
      }
    </Field>
  );
}

export type Choice = [value: string, text: string];

export function SelectField({ value, onInput, choices, ...field }: ValueProps & { choices: Choice[] }) {
  return (
    <Field {...field}>
      {(control) => (
        <select {...control} value={value} onChange={(event) => onInput(event.currentTarget.value)}>
          {choices.map(([choice, text]) => (
            <option key={choice} value={choice}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Checkbox(props: {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}) {
  return (
    <label class="row">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      <span class="grow">{props.children}</span>
    </label>
  );
}

export function SearchBox({
  label,
  value,
  onInput,
}: {
  label: string;
  value: string;
  onInput: (text: string) => void;
}) {
  return (
    <div class="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        value={value}
        onInput={(event) => onInput(event.currentTarget.value)}
      />
    </div>
  );
}

/** Submits on Ctrl/Cmd+Enter too, and then moves the focus to the first field with a problem. */
export function Form(props: {
  onSubmit: () => void;
  /** When any of its fields changes. */
  onInput?: () => void;
  class?: string;
  label?: string;
  children: ComponentChildren;
}) {
  return (
    <form
      class={props.class ?? 'stack'}
      aria-label={props.label}
      noValidate
      onInput={props.onInput}
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit();
        const form = event.currentTarget;
        setTimeout(() => form.querySelector<HTMLElement>('[aria-invalid="true"]')?.focus());
      }}
      onKeyDown={(event) => {
        if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey) || event.defaultPrevented) return;
        event.preventDefault();
        event.currentTarget.requestSubmit();
      }}
    >
      {props.children}
    </form>
  );
}
