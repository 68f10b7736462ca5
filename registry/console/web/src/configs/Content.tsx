import { fieldsOf, sameFields, type Fields } from "../api/configs";
import { typeFromName } from "../editor/setup";
import { navigate } from "../lib/route";
import { useText } from "../text";
import { useDialog } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import type { PartProps } from "./ConfigPage";
import { useDraft } from "./drafts";
import { BLANK, FieldsEditor } from "./FieldsEditor";
import { configHref } from "./links";
import { PublishDialog } from "./PublishDialog";

export function Content({ configKey, config, editable }: PartProps) {
  const t = useText();
  const [draft, setDraft] = useDraft(configKey);
  const [dialog, open] = useDialog();
  const base = draft?.base ?? config;
  const original = fieldsOf(base.formal ?? { ...BLANK, type: typeFromName(configKey.dataId) ?? "text" });
  const fields = draft?.fields ?? original;

  const edit = (next: Fields) => setDraft(sameFields(next, original) ? undefined : { base, fields: next });
  const published = (asBeta: boolean) => {
    setDraft(undefined);
    if (asBeta) navigate(configHref(configKey, { tab: "beta" }));
  };
  const review = () =>
    open((closable) => (
      <PublishDialog {...{ configKey, base, fields }} offerBeta onEdit={edit} onPublished={published} {...closable} />
    ));
  return (
    <>
      {!config.formal && !draft && <Notice tone="warn">{t.config.absent}</Notice>}
      {base.formal?.revision !== config.formal?.revision && <Notice tone="warn">{t.config.overtaken}</Notice>}
      <FieldsEditor
        fields={fields}
        readOnly={!editable}
        changed={draft !== undefined}
        onChange={edit}
        onDiscard={() => setDraft(undefined)}
        onReview={review}
      />
      {dialog}
    </>
  );
}
