// Answers each line of JSON with what matter.js makes of its own data model.
// The argument is a node_modules folder.

import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const load = (path) => import(pathToFileURL(join(process.argv[2], path)));
const { Matter, Conformance } = await load("matter-model-1.5/dist/esm/index.js");
const newer = await load("@matter/model/dist/esm/index.js");

const PRIVILEGES = { V: 1, O: 3, M: 4, A: 5 };

const clusterWith = (id) => Matter.clusters.find((cluster) => cluster.id === id);
const byId = (models, describe) =>
  Object.fromEntries(models.map((model) => [model.id, describe(model)]));

function elementsOf(cluster) {
  return {
    attribute: cluster.attributes.filter((each) => each.id < 0xfff8),
    command: cluster.commands.filter((each) => each.isRequest),
    response: cluster.commands.filter((each) => each.isResponse),
    event: [...cluster.events],
  };
}

function shape(model) {
  const kind = model.effectiveMetatype ?? "any";
  const described = { kind, nullable: !!model.effectiveQuality.nullable };
  if (["integer", "enum", "bitmap", "float"].includes(kind)) {
    described.bytes =
      model.primitiveBase.byteSize ?? model.primitiveBase.base.primitiveBase.byteSize;
    described.signed = model.primitiveBase.name.startsWith("int");
  }
  if (kind === "array") described.entry = shape(model.listEntry);
  if (kind === "object") described.fields = byId(model.members, shape);
  return described;
}

function describe(sort, model) {
  const access = model.effectiveAccess;
  const common = {
    name: model.name,
    timed: !!access.timed,
    scoped: !!(access.fabricScoped || access.fabricSensitive),
  };
  if (sort === "attribute") {
    const write = access.writable ? PRIVILEGES[access.writePriv] : null;
    return { ...common, read: PRIVILEGES[access.readPriv], write, type: shape(model) };
  }
  const fields = byId(model.members, shape);
  if (sort === "response") return { name: model.name, fields };
  if (sort === "event")
    return { ...common, read: PRIVILEGES[access.readPriv], priority: model.priority, fields };
  return {
    ...common,
    invoke: PRIVILEGES[access.writePriv],
    response: model.responseModel?.id ?? null,
    fields,
  };
}

const operations = {
  clusters: () =>
    byId(
      Matter.clusters.filter((cluster) => cluster.id !== undefined),
      (cluster) => ({
        name: cluster.name,
        revision: cluster.revision,
        ...Object.fromEntries(
          Object.entries(elementsOf(cluster)).map(([sort, all]) => [
            sort,
            byId(all, (each) => describe(sort, each)),
          ]),
        ),
      }),
    ),

  /** For each set of features, how each attribute, request and event applies. */
  applicability(id, featureSets) {
    const cluster = clusterWith(id);
    const { attribute, command, event } = elementsOf(cluster);
    const definedFeatures = new Set(cluster.features.map((each) => each.name));
    return featureSets.map((features) =>
      [...attribute, ...command, ...event].map((each) => {
        const how = each.effectiveConformance.applicabilityFor({
          definedFeatures,
          supportedFeatures: new Set(features),
        });
        return [each.tag, each.id, Conformance.Applicability[how]];
      }),
    );
  },

  /** The older release's rules in the newer one's logic, as the older one misreads `|`. */
  illegalFeatures(id) {
    const children = clusterWith(id).features.map((each) => ({
      tag: "field",
      name: each.name,
      constraint: `${each.constraint}`,
      conformance: `${each.effectiveConformance}`,
    }));
    const featureMap = {
      tag: "attribute",
      id: 0xfffc,
      name: "FeatureMap",
      type: "FeatureMap",
      children,
    };
    const revision = {
      tag: "attribute",
      id: 0xfffd,
      name: "ClusterRevision",
      default: clusterWith(id).revision,
    };
    const cluster = new newer.ClusterModel({ id, name: "Trial", children: [revision, featureMap] });
    return newer.IllegalFeatureCombinations(cluster).illegal;
  },

  /** Whether each number meets an attribute's constraint, given its siblings' values. */
  meets(id, trials, siblings) {
    const { attribute } = elementsOf(clusterWith(id));
    const values = new Map(
      Object.entries(siblings).map(([name, value]) => [name.toLowerCase(), value]),
    );
    return trials.map(([attributeId, value]) =>
      attribute
        .find((each) => each.id === attributeId)
        .effectiveConstraint.test(value, (name) => values.get(name.toLowerCase())),
    );
  },

  /** The generated device definitions, which are of the newer release. Loading them starts no node. */
  async devices() {
    const modules = [
      await load("@matter/node/dist/esm/devices/index.js"),
      await load("@matter/node/dist/esm/endpoints/index.js"),
    ];
    const definitions = modules
      .flatMap(Object.values)
      .filter((each) => each.deviceType !== undefined && each.requirements);
    const ids = (group) => Object.values(group?.mandatory ?? {}).filter((each) => each.cluster);
    return Object.fromEntries(
      definitions.map(({ deviceType, requirements: { server, client } }) => [
        deviceType,
        {
          servers: Object.fromEntries(
            ids(server).map((each) => [each.cluster.id, [...each.schema.supportedFeatures]]),
          ),
          clients: ids(client).map((each) => each.cluster.id),
        },
      ]),
    );
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [operation, ...values] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: await operations[operation](...values) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.stack }));
  }
}
