import { useId, type ComponentProps, type ReactNode } from "react";

interface Labelled {
  label: string;
  hint?: string;
}

function Field({ label, hint, control }: Labelled & { control: (ids: object) => ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {control({ id, "aria-describedby": hint && `${id}-hint` })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

const MAX_SUGGESTIONS = 500;

export function TextField({
  label,
  hint,
  suggestions,
  ...rest
}: Labelled & ComponentProps<"input"> & { suggestions?: string[] }) {
  const list = useId();
  const control = (ids: object) => (
    <>
      <input autoComplete="off" spellCheck={false} list={suggestions && list} {...ids} {...rest} />
      {suggestions && (
        <datalist id={list}>
          {suggestions.slice(0, MAX_SUGGESTIONS).map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
    </>
  );
  return <Field {...{ label, hint, control }} />;
}

export type Options = readonly (readonly [value: string, text: string])[];

export const Select = ({ options, ...rest }: ComponentProps<"select"> & { options: Options }) => (
  <select {...rest}>
    {options.map(([value, text]) => (
      <option key={value} value={value}>
        {text}
      </option>
    ))}
  </select>
);

export const SelectField = ({ label, hint, ...rest }: Labelled & ComponentProps<typeof Select>) => (
  <Field label={label} hint={hint} control={(ids) => <Select {...ids} {...rest} />} />
);
