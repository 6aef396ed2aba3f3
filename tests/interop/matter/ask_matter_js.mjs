// The matter.js controller. `Controller` in nodes.py is the other end.
import { commissionByCode, load, PATIENCE, serve, startController } from "./serve.mjs";

const { Seconds } = load("@matter/main");
const { Matter } = load("@matter/main/model");
const protocol = load("@matter/main/protocol");
const { TlvOfModel } = load("@matter/main/types");

const peers = [];
const subscriptions = [];

const controller = await startController();

async function fabric() {
  const config = await controller.act((agent) => agent.controller.fabricAuthorityConfig);
  return (await controller.env.load(protocol.FabricAuthority)).defaultFabric(config);
}

function find(elements, key) {
  const matches = ({ id, name }) => id === key || name.toLowerCase() === `${key}`.toLowerCase();
  return [...elements].find(matches) ?? fail(`matter.js knows no ${key}`);
}

function fail(message) {
  throw new Error(message);
}

function idOf(elements, key) {
  return typeof key === "string" ? find(elements(), key).id : (key ?? undefined);
}

function pathOf(kind, [endpoint, cluster, element]) {
  const clusterId = idOf(() => Matter.clusters, cluster);
  const id = idOf(() => Matter.clusters(clusterId)[`${kind}s`], element);
  return { endpointId: endpoint ?? undefined, clusterId, [`${kind}Id`]: id };
}

function requestFor(attributes, events) {
  return {
    attributes: attributes.map((path) => pathOf("attribute", path)),
    events: events.map((path) => ({ ...pathOf("event", path), isUrgent: true })),
  };
}

function modelOf({ clusterId, attributeId, eventId }) {
  const cluster = Matter.clusters(clusterId);
  return eventId === undefined ? cluster?.attributes(attributeId) : cluster?.events(eventId);
}

function reportOn(path, rest) {
  const { endpointId: endpoint, clusterId: cluster } = path;
  const element = path.attributeId ?? path.eventId;
  const name = `${Matter.clusters(cluster)?.name ?? cluster}.${modelOf(path)?.name ?? element}`;
  return { endpoint, cluster, element, name, ...rest };
}

// The client's own decoding forgives a wrong sign or range, and drops what it cannot read.
function strictly(path, decode) {
  try {
    const schema = TlvOfModel(modelOf(path) ?? fail("not in the model"));
    const value = decode(schema);
    schema.validate(value);
    return { value: value ?? null };
  } catch (error) {
    return { problem: error.message };
  }
}

async function read(peer, attributes, events) {
  const { exchangeProvider } = controller.env.get(protocol.PeerSet).for(peers[peer].peerAddress);
  const abort = AbortSignal.timeout(PATIENCE);
  const messenger = await protocol.InteractionClientMessenger.create(exchangeProvider, { abort });
  const chunks = [];
  try {
    await messenger.sendReadRequest(protocol.Read(requestFor(attributes, events)), { abort });
    for await (const chunk of messenger.readDataReports({ abort })) chunks.push(chunk);
  } finally {
    await messenger.close();
  }

  const reports = [];
  const parts = [];
  const entries = chunks.flatMap((each) => [each.attributeReports, each.eventReports].flat());
  for (const entry of entries.filter(Boolean)) {
    const { attributeData, eventData, attributeStatus, eventStatus } = entry;
    if (attributeData?.path.listIndex === null) {
      parts.at(-1).push(attributeData);
    } else if (attributeData) {
      parts.push([attributeData]);
    } else if (eventData) {
      const { path, data, eventNumber } = eventData;
      const decoded = strictly(path, (schema) => schema.decodeTlv(data));
      reports.push(reportOn(path, { number: eventNumber, ...decoded }));
    } else {
      const { path, status } = attributeStatus ?? eventStatus;
      reports.push(reportOn(path, { status: status.status }));
    }
  }
  for (const pieces of parts) {
    const decode = (schema) => protocol.decodeAttributeValueWithSchema(schema, pieces);
    reports.push(reportOn(pieces[0].path, strictly(pieces[0].path, decode)));
  }
  return reports;
}

// A refusal of the whole request is thrown, and that of one path is returned.
async function outcomeOf(request) {
  try {
    return await request();
  } catch (error) {
    if (typeof error.code === "number") return { status: error.code };
    throw error;
  }
}

function specifier(...models) {
  return models.map((schema) => ({ id: schema.id, name: schema.name, schema }));
}

await serve({
  async discover(filter, seconds) {
    const found = await controller.peers.discover({ ...filter, timeout: Seconds(seconds) });
    return found.map(({ state: { commissioning: seen } }) => ({
      instance: seen.deviceIdentifier,
      discriminator: seen.discriminator,
      addresses: seen.addresses.map(({ ip }) => ip.split("%")[0]),
      port: seen.addresses[0]?.port,
    }));
  },

  commission: async (code) => peers.push(await commissionByCode(controller, code)) - 1,

  async instance(nodeId) {
    const { globalId } = await fabric();
    const digits = (id) => id.toString(16).padStart(16, "0").toUpperCase();
    return `${digits(globalId)}-${digits(nodeId)}`;
  },

  async seek(nodeId) {
    const address = (await fabric()).addressOf(BigInt(nodeId));
    const peer = controller.env.get(protocol.PeerSet).for(address);
    peer.connect({ abort: AbortSignal.timeout(PATIENCE) }).catch(() => {});
  },

  read,

  write: (peer, [endpoint, clusterKey, key], value, timedMs) =>
    outcomeOf(async () => {
      const model = find(Matter.clusters, clusterKey);
      const [cluster, attributes] = specifier(model, find(model.attributes, key));
      const data = protocol.Write.Attribute({ endpoint, cluster, attributes, value });
      const request = protocol.Write({ timeout: timedMs || undefined }, data);
      const results = await peers[peer].interaction.write(request);
      return { status: results.find(({ status }) => status)?.status ?? 0 };
    }),

  invoke: (peer, [endpoint, clusterKey, key], fields, timedMs) =>
    outcomeOf(async () => {
      const model = find(Matter.clusters, clusterKey);
      const requests = model.commands.filter((each) => each.isRequest);
      const [cluster, command] = specifier(model, find(requests, key));
      const request = protocol.Invoke({
        commands: [{ endpoint, cluster, command, fields: fields ?? undefined }],
        timed: timedMs > 0,
        timeout: timedMs || undefined,
        skipValidation: true,
      });
      let outcome;
      for await (const chunk of peers[peer].interaction.invoke(request)) {
        for (const { status, data } of chunk) outcome = { status: status ?? 0, fields: data };
      }
      return outcome;
    }),

  async subscribe(peer, attributes, events, maxSeconds) {
    const reports = [];
    const request = protocol.Subscribe({
      ...requestFor(attributes, events),
      minIntervalFloor: Seconds(0),
      maxIntervalCeiling: Seconds(maxSeconds),
    });
    await peers[peer].interaction.subscribe({
      ...request,
      includeKnownVersions: true,
      async updated(chunks) {
        for await (const chunk of chunks) {
          for await (const { path, value, status, number } of chunk) {
            reports.push(reportOn(path, { value, status, number }));
          }
        }
      },
      closed: () => reports.push({ name: "lapsed" }),
    });
    return subscriptions.push(reports) - 1;
  },

  reports: (subscription) => subscriptions[subscription].splice(0),
  remove: (peer) => peers[peer].decommission(),
  forget: (peer) => peers[peer].delete(),
});
