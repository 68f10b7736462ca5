import { INSTANCE_STATES, useInstances, type Instance, type ServiceKey } from "../api/naming";
import { hostPort } from "../lib/format";
import { useViewer } from "../shell/viewer";
import { useText } from "../text";
import { Absent, Badge, Status } from "../ui/Badge";
import { Button } from "../ui/Button";
import { useDialog } from "../ui/Dialog";
import { SearchBox, StateFilter, useStateFilter } from "../ui/Filters";
import { Listing } from "../ui/Listing";
import { Empty, Notice } from "../ui/Notice";
import type { Column } from "../ui/Table";
import { EditDialog, EvictDialog, TrafficDialog } from "./InstanceDialogs";
import { MetadataChips } from "./Metadata";

const TONES = { healthy: "ok", unhealthy: "bad", offline: "neutral" } as const;

export function Instances({ service }: { service: ServiceKey }) {
  const t = useText();
  const { isAdmin } = useViewer();
  const [dialog, open] = useDialog();
  const loaded = useInstances(service, useStateFilter(INSTANCE_STATES));

  const actions = (instance: Instance) => {
    const opener = (Kind: typeof EditDialog) => () =>
      open((closable) => <Kind {...{ service, instance }} {...closable} />);
    const isPersistent = instance.source === "persistent";
    return (
      <>
        <Button look="quiet" onClick={opener(EditDialog)}>
          {t.common.edit}
        </Button>
        <Button look="quiet" onClick={opener(TrafficDialog)}>
          {instance.state === "offline" ? t.instances.online : t.instances.offline}
        </Button>
        {(isPersistent || (isAdmin && instance.clientId)) && (
          <Button look="quiet danger" onClick={opener(EvictDialog)}>
            {isPersistent ? t.instances.deregister : t.instances.evict}
          </Button>
        )}
      </>
    );
  };
  const columns: Column<Instance>[] = [
    {
      title: t.common.address,
      look: "short",
      cell: (instance) => (
        <>
          <code>{hostPort(instance)}</code>
          <small title={t.instances.cluster}>{instance.clusterName}</small>
        </>
      ),
    },
    { title: t.common.status, cell: ({ state }) => <Status tone={TONES[state]}>{t.instances.states[state]}</Status> },
    {
      title: t.instances.source,
      cell: ({ source }) => (
        <Badge tone={source === "lingering" ? "warn" : "info"} title={t.instances.sourceHints[source]}>
          {t.instances.sources[source]}
        </Badge>
      ),
    },
    {
      title: t.instances.owner,
      look: "short",
      cell: ({ member, source }) => member || (source === "pod" ? t.instances.everyMember : <Absent />),
    },
    { title: t.instances.weight, look: "number", cell: (instance) => instance.weight },
    { title: t.instances.metadata, cell: (instance) => <MetadataChips metadata={instance.metadata} /> },
  ];
  if (loaded.data?.writable) columns.push({ title: t.common.actions, look: "actions", cell: actions });

  return (
    <>
      {loaded.data?.protecting && <Notice tone="warn">{t.instances.protecting}</Notice>}
      <StateFilter states={INSTANCE_STATES} counts={loaded.data?.counts} labels={t.instances.states} tones={TONES} />
      <Listing
        loaded={loaded}
        columns={columns}
        rowKey={(instance) => `${hostPort(instance)}/${instance.clusterName}`}
        toolbar={<SearchBox label={t.instances.search} />}
        empty={<Empty title={loaded.data?.exists ? t.instances.none : t.services.absent} hint={t.instances.noneHint} />}
      />
      {dialog}
    </>
  );
}
