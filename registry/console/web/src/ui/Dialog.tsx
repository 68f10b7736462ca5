import { useId, useLayoutEffect, useRef, useState, type FormEvent, type ReactNode } from "react";

import { useRefresh } from "../api/useApi";
import { useText } from "../text";
import { Button, IconButton } from "./Button";
import { Failure } from "./Notice";
import { toast } from "./Toasts";

export interface Closable {
  onClose: () => void;
}

interface DialogProps extends Closable {
  title: string;
  size?: "medium" | "wide";
  children: ReactNode;
  buttons?: ReactNode;
  /** Shown beside the buttons, where no long body can push it out of sight. */
  error?: Error;
  onSubmit?: (event: FormEvent<HTMLFormElement>) => void;
}

/** Open for as long as it is rendered. The browser keeps the focus inside, and gives it back afterwards. */
export function Dialog({ title, size, children, buttons, error, onSubmit, onClose }: DialogProps) {
  const t = useText();
  const heading = useId();
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current!;
    dialog.showModal();
    return () => dialog.close();
  }, []);
  return (
    <dialog ref={element} className={size} aria-labelledby={heading} onClose={onClose}>
      <form onSubmit={onSubmit}>
        <h2 id={heading}>{title}</h2>
        <div className="dialog-body">{children}</div>
        {error && <Failure error={error} />}
        <footer>
          <Button onClick={onClose}>{onSubmit ? t.common.cancel : t.common.close}</Button>
          {buttons}
        </footer>
        <IconButton icon="close" label={t.common.dismiss} tabIndex={-1} onClick={onClose} />
      </form>
    </dialog>
  );
}

/** The text of a form's fields, by name. */
export type Values = (name: string) => string;

/** Runs a form's action, one at a time, and keeps its failure to show. */
export function useSubmit(action: (value: Values, form: FormData) => Promise<unknown>) {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<Error>();
  const onSubmit = (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    if (busy) return;
    const form = new FormData(event.currentTarget);
    setBusy(true);
    setError(undefined);
    action((name) => form.get(name) as string, form)
      .catch(setError)
      .finally(() => setBusy(false));
  };
  return { busy, error, onSubmit };
}

interface FormProps extends Omit<DialogProps, "buttons" | "error" | "onSubmit"> {
  submit: string;
  danger?: boolean;
  disabled?: boolean;
  /** The dialog closes once this has succeeded, unless it gives "stay". */
  action: (value: Values, form: FormData) => Promise<unknown>;
  done?: string;
}

export function FormDialog({ submit, danger, disabled, action, done, children, ...dialog }: FormProps) {
  const refresh = useRefresh();
  const { busy, error, onSubmit } = useSubmit(async (value, form) => {
    const outcome = await action(value, form).finally(refresh);
    if (outcome === "stay") return;
    if (done) toast(done);
    dialog.onClose();
  });
  const button = (
    <Button type="submit" look={danger ? "danger" : "primary"} disabled={disabled} aria-busy={busy}>
      {submit}
    </Button>
  );
  return (
    <Dialog {...dialog} onSubmit={onSubmit} buttons={button} error={error}>
      {children}
    </Dialog>
  );
}

export const Confirm = ({ question, ...form }: Omit<FormProps, "children"> & { question: string }) => (
  <FormDialog danger {...form}>
    <p>{question}</p>
  </FormDialog>
);

export type OpenDialog = (make: (closable: Closable) => ReactNode) => void;

/** Gives the open dialog, to render, and a function that opens one. A dialog keeps the data that it was opened with. */
export function useDialog(): [ReactNode, OpenDialog] {
  const [dialog, setDialog] = useState<ReactNode>();
  const open: OpenDialog = (make) => setDialog(make({ onClose: () => setDialog(undefined) }));
  return [dialog, open];
}
