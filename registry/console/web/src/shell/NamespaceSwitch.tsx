import { useNamespaces } from "../api/namespaces";
import { href, navigate, useRoute } from "../lib/route";
import { useText } from "../text";
import { FormDialog, useDialog, type Closable } from "../ui/Dialog";
import { SelectField, TextField, type Options } from "../ui/Field";

/** The known namespaces, and `also`: SDKs may use a namespace that nobody has created. */
export function useNamespaceOptions(also: string): Options {
  const known = (useNamespaces().data ?? []).map(
    ({ namespace: id, namespaceShowName: name }) => [id, name === id ? id : `${name} (${id})`] as const,
  );
  return known.some(([id]) => id === also) ? known : [...known, [also, also]];
}

export function NamespaceSwitch({ list }: { list: string }) {
  const t = useText();
  const { ns } = useRoute();
  const [dialog, open] = useDialog();
  const goTo = (id: string) => navigate(href(list, { ns: id.trim() }));
  const askForId = (closable: Closable) => (
    <FormDialog
      title={t.shell.otherNamespace}
      submit={t.common.open}
      action={(value) => Promise.resolve(goTo(value("id")))}
      {...closable}
    >
      <TextField label={t.namespaces.id} hint={t.shell.otherNamespaceHint} name="id" required />
    </FormDialog>
  );
  return (
    <>
      <SelectField
        label={t.common.namespace}
        value={ns}
        options={[...useNamespaceOptions(ns), ["", `${t.shell.otherNamespace}…`]]}
        onChange={({ target }) => (target.value ? goTo(target.value) : open(askForId))}
      />
      {dialog}
    </>
  );
}
