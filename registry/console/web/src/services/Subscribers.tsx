import { useSubscribers, type ServiceKey, type Subscriber } from "../api/naming";
import { hostPort } from "../lib/format";
import { useText } from "../text";
import { Absent } from "../ui/Badge";
import { Listing } from "../ui/Listing";
import { Empty } from "../ui/Notice";
import type { Column } from "../ui/Table";

export function Subscribers({ service }: { service: ServiceKey }) {
  const t = useText();
  const columns: Column<Subscriber>[] = [
    { title: t.common.address, look: "mono", cell: (row) => (row.port ? hostPort(row) : row.ip) },
    { title: t.common.application, cell: (row) => row.appName || <Absent /> },
    { title: t.subscribers.agent, cell: (row) => row.agent || <Absent /> },
    { title: t.instances.cluster, cell: (row) => row.cluster || t.common.all },
    { title: t.subscribers.client, look: "mono", cell: (row) => row.clientId },
  ];
  return (
    <Listing
      loaded={useSubscribers(service)}
      columns={columns}
      rowKey={(row) => row.clientId}
      empty={<Empty title={t.subscribers.none} hint={t.subscribers.noneHint} />}
    />
  );
}
