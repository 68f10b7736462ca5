import { saveServiceSettings, useServiceSettings, type ServiceKey, type ServiceSettings } from "../api/naming";
import { useText } from "../text";
import { Button } from "../ui/Button";
import { FormDialog, useDialog, type Closable, type Values } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Await } from "../ui/Notice";
import { MetadataChips, MetadataFields, readMetadata } from "./Metadata";

function SettingsDialog({ service, settings, onClose }: Closable & { service: ServiceKey; settings: ServiceSettings }) {
  const t = useText();
  const save = async (value: Values, form: FormData) =>
    saveServiceSettings(service, {
      ...settings,
      protectThreshold: Number(value("threshold")),
      metadata: readMetadata(form, t),
    });
  return (
    <FormDialog
      title={t.common.editing(service.serviceName)}
      size="medium"
      submit={t.common.save}
      done={t.common.saved}
      action={save}
      onClose={onClose}
    >
      <TextField
        label={t.settings.threshold}
        hint={t.settings.thresholdHint}
        name="threshold"
        type="number"
        min={0}
        max={1}
        step="any"
        defaultValue={settings.protectThreshold}
        required
      />
      <MetadataFields metadata={settings.metadata} />
    </FormDialog>
  );
}

export function Settings({ service }: { service: ServiceKey }) {
  const t = useText();
  const [dialog, open] = useDialog();
  return (
    <Await loaded={useServiceSettings(service)}>
      {(settings) => (
        <section className="card padded">
          <dl>
            <dt>{t.settings.threshold}</dt>
            <dd>
              {settings.protectThreshold}
              <small>{t.settings.thresholdHint}</small>
            </dd>
            <dt>{t.instances.metadata}</dt>
            <dd>
              <MetadataChips metadata={settings.metadata} />
            </dd>
          </dl>
          <Button onClick={() => open((closable) => <SettingsDialog {...{ service, settings }} {...closable} />)}>
            {t.common.edit}
          </Button>
          {dialog}
        </section>
      )}
    </Await>
  );
}
