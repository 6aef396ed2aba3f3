// Prints emulator/hubemu/matter/model/table.jsonl, given the folder of npm's @matter/model 0.17.4:
//
//     node export_matter_model.mjs node_modules/@matter/model > table.jsonl
//
// It keeps identifiers and rules, and no prose. Derived clusters are merged with their bases,
// aliases of types are resolved, and each cluster gets every type that it uses. In rules, names get
// the exact spelling of what they mean, and enum members and units become numbers.

import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

if (process.argv.length !== 3) throw new Error("give the folder of @matter/model");
const entry = pathToFileURL(join(resolve(process.argv[2]), "dist/esm/index.js"));
const { Matter } = await import(entry);
const top = JSON.parse(JSON.stringify(Matter)).children;

const FIRST_GLOBAL_ATTRIBUTE = 0xfff8;
const FABRIC_INDEX = 254;
const PRIMITIVE = /^(u?int\d+|enum\d+|map\d+|bool|single|double|string|octstr|list|struct)$/;
const KEYWORD = /^([MOPDX]|desc|min|max|to|in|minOf|maxOf|null|true|false|Rev|v\d+)$/;
// The standard says these in prose, so the package has no rule for them.
const MAXIMUM = { percent: 100, percent100ths: 10000 };
const OPEN_RANGE = {
  ErrorStateEnum: [0x80, 0xbf],
  OperationalStateEnum: [0x80, 0xbf],
  ModeChangeStatus: [0x80, 0xbf],
  ModeTag: [0x8000, 0xbfff],
  namespace: [0, 0xff],
  status: [0, 0xff],
};
const PER_UNIT = {
  temperature: 100,
  SignedTemperature: 10,
  UnsignedTemperature: 10,
  percent100ths: 100,
};

const same = (a, b) => a?.toLowerCase() === b.toLowerCase();
const children = (node, tag) => (node.children ?? []).filter((child) => !tag || child.tag === tag);
const named = (nodes, name) =>
  nodes.find((node) => node.name === name) ?? nodes.find((node) => same(node.name, name));
const byId = (nodes) => nodes.toSorted((a, b) => a.id - b.id);
const allOf = (tag) => top.filter((node) => node.tag === tag);
const unless = (usual, value) => (value === usual ? undefined : value);
const filled = (list) => (list.length ? list : undefined);

function need(value, what) {
  if (value === undefined) throw new Error(`cannot resolve ${what}`);
  return value;
}

/** A derived node lists only what differs from its base. */
function overlay(base, own) {
  const identity = (node) => `${node.tag} ${node.name.toLowerCase()}`;
  const merged = new Map(children(base).map((child) => [identity(child), child]));
  for (const child of children(own)) {
    const shadowed = merged.get(identity(child));
    merged.set(identity(child), shadowed ? overlay(shadowed, child) : child);
  }
  const type = own.type === undefined || own.type === own.name ? base.type : own.type;
  // `desc` adds prose to the base's constraint, and does not lift it.
  const constraint = unless("desc", own.constraint) ?? base.constraint;
  return { ...base, ...own, type, constraint, children: [...merged.values()] };
}

function flattened(cluster) {
  return cluster.type
    ? overlay(flattened(named(allOf("cluster"), cluster.type)), cluster)
    : cluster;
}

const clusters = allOf("cluster").map(flattened);
// A device type that is a superset of another repeats what it needs of it.
const deviceTypes = allOf("deviceType");

function features(cluster) {
  return children(named(children(cluster, "attribute"), "FeatureMap") ?? {});
}

function elements(cluster, tag) {
  return byId(
    children(cluster, tag).filter(
      (node) => tag !== "attribute" || node.id < FIRST_GLOBAL_ATTRIBUTE,
    ),
  );
}

/** Follows a value's type to its primitive, noting each definition on the way. */
function lineage(node, cluster) {
  const chain = [];
  let type = node.type;
  while (type !== undefined && !PRIMITIVE.test(type)) {
    const [owner, name] = type.includes(".") ? type.split(".") : [cluster.name, type];
    cluster = named(clusters, owner);
    const scope = [...children(cluster, "datatype"), ...allOf("datatype"), ...allOf("field")];
    const definition = need(
      scope.find((each) => each.name === name),
      type,
    );
    chain.push({ definition, cluster });
    type = definition.type;
  }
  const definer = chain.find((link) => children(link.definition).length);
  const members = children(definer?.definition ?? node);
  return { primitive: type, chain, definer, members };
}

/** Rewrites each name in a rule. `meaning` gives the new text, or nothing if it does not know. */
function respelled(rule, meaning) {
  return rule.replace(/(?<![\w.])[A-Za-z]\w*(\.\w{3,})*/g, (word, _, at) =>
    KEYWORD.test(word) ? word : need(meaning(word, rule.slice(0, at)), `${word} in "${rule}"`),
  );
}

class ClusterExport {
  types = new Map();

  constructor(cluster) {
    this.cluster = cluster;
  }

  /** `scope` has the `cluster` that defines the node, and the `siblings` of a field. */
  find(name, { cluster, siblings = [] }) {
    const all = ["attribute", "command", "event"].flatMap((tag) => elements(cluster, tag));
    return (
      features(cluster).find((each) => each.name === name) ??
      named(siblings, name) ??
      named(all, name)
    );
  }

  path(word, scope) {
    const [first, ...rest] = word.split(".");
    let node = this.find(first, scope);
    const names = [node?.name];
    for (const field of rest) {
      node = need(named(lineage(node, scope.cluster).members, field), word);
      names.push(node.name);
    }
    return node && names.join(".");
  }

  conformance(node, scope, otherwise = "M") {
    const rule = respelled(node.conformance ?? otherwise, (word, before) => {
      const compared = before.match(/(\w+) [=!]= $/)?.[1];
      if (!compared) return this.path(word, scope);
      return named(lineage(this.find(compared, scope), scope.cluster).members, word)?.id;
    });
    return unless("M", rule);
  }

  constraint(rule, node, scope) {
    if (rule === undefined || ["desc", "all", "any", "ms"].includes(rule)) return undefined;
    // These name attributes of other nodes, which the datastore's own cannot stand for.
    if (scope.cluster.name === "JointFabricDatastore" && rule.endsWith("PerAccessControlEntry"))
      return undefined;
    const { members, primitive } = lineage(node, scope.cluster);
    const plain = rule
      .replaceAll(" |", ",")
      .replace(/([\d.]+)(°C|%)/g, (_, amount) => this.scaled(amount, node));
    const member = (word) => (primitive.startsWith("enum") ? named(members, word)?.id : undefined);
    return respelled(plain, (word) => member(word) ?? this.path(word, scope));
  }

  scaled(amount, node) {
    return Math.round(amount * need(PER_UNIT[node.type], `the unit of ${node.name}`));
  }

  defaults(node) {
    const value = node.default;
    if (node.type === undefined || value === null) return {};
    if (typeof value !== "object") return { default: value };
    if (value.type === "reference") return { defaultFrom: value.name };
    if (value.type === "celsius" || value.type === "percent")
      return { default: this.scaled(value.value, node) };
    return {};
  }

  value(node, scope, inheritedRule) {
    const { primitive, chain, definer } = lineage(node, scope.cluster);
    const links = chain.map((link) => link.definition);
    const rules = [inheritedRule, node.constraint, ...links.map((link) => link.constraint)];
    const rule = rules.find((each) => each && each !== "desc" && each !== "all");
    const [, own, ofEntries] = rule?.match(/^(.*?)(?:\[(.*)\])?$/) ?? [];
    const row = { type: definer ? this.define(definer) : primitive };
    if (primitive === "list") row.entry = this.value(children(node)[0], scope, ofEntries);
    else if (!definer) Object.assign(row, this.body(node, primitive, scope.cluster));
    return {
      ...row,
      maximum: links.map((link) => MAXIMUM[link.name]).find(Boolean),
      constraint: unless("struct", primitive) && this.constraint(own, node, scope),
      quality: node.quality?.replaceAll(" ", ""),
      access: node.access,
      ...this.defaults(node),
    };
  }

  define({ definition, cluster }) {
    const isOwn = cluster === this.cluster || allOf("datatype").includes(definition);
    const name = isOwn ? definition.name : `${cluster.name}.${definition.name}`;
    if (!this.types.has(name)) {
      const { primitive } = lineage(definition, cluster);
      this.types.set(name, undefined); // A type may contain itself.
      const open = OPEN_RANGE[definition.name];
      this.types.set(name, { type: primitive, open, ...this.body(definition, primitive, cluster) });
    }
    return name;
  }

  body(node, primitive, cluster) {
    if (primitive === "struct") return { fields: this.fields(node, cluster) };
    const members = children(node).map((member) => {
      const number = primitive.startsWith("map") ? mask(member) : member.id;
      const rule = this.conformance(member, { cluster });
      return rule ? [number, member.name, rule] : [number, member.name];
    });
    return { members: filled(members) };
  }

  fields(node, cluster) {
    const siblings = byId(children(node)).filter((field) => field.id !== FABRIC_INDEX);
    const scope = { cluster, siblings };
    const rows = siblings.map((field) => {
      const row = { ...this.value(field, scope), conformance: this.conformance(field, scope) };
      return [field.id, field.name, row];
    });
    const isScoped =
      siblings.length < children(node).length ||
      (node.tag === "event" && node.access?.includes("S"));
    return filled(isScoped ? [...rows, [FABRIC_INDEX, "FabricIndex", { type: "uint8" }]] : rows);
  }

  message(node) {
    const { cluster } = this;
    const commands = elements(cluster, "command");
    const response = unless("status", node.response);
    return {
      conformance: this.conformance(node, { cluster }, "O"),
      access: node.access,
      quality: node.quality?.replaceAll(" ", ""),
      priority: node.priority,
      response: response && need(named(commands, response), response).id,
      fields: this.fields(node.type ? named(commands, node.type) : node, cluster),
    };
  }

  rows() {
    const { cluster } = this;
    const scope = { cluster };
    const conformance = (node) => this.conformance(node, scope, "O");
    const commands = (direction) =>
      elements(cluster, "command").filter((node) => node.direction === direction);
    const rowsOf = (sort, nodes, row) => nodes.map((node) => [sort, node.id, node.name, row(node)]);
    const bits = byId(features(cluster).map((node) => ({ ...node, id: Number(node.constraint) })));
    const revision = named(children(cluster), "ClusterRevision").default;
    return [
      ["cluster", cluster.id, cluster.name, { revision, classification: cluster.classification }],
      ...rowsOf("feature", bits, (node) => ({ title: node.title, conformance: conformance(node) })),
      ...rowsOf("attribute", elements(cluster, "attribute"), (node) => ({
        ...this.value(node, scope),
        conformance: conformance(node),
      })),
      ...rowsOf("response", commands("response"), (node) => this.message(node)),
      ...rowsOf("command", commands("request"), (node) => this.message(node)),
      ...rowsOf("event", elements(cluster, "event"), (node) => this.message(node)),
      ...[...this.types.keys()].sort().map((name) => ["type", 0, name, this.types.get(name)]),
    ];
  }
}

function mask(member) {
  const [low, high = low] = member.constraint.split(" to ").map(Number);
  return 2 ** (high + 1) - 2 ** low;
}

const conditions = deviceTypes.flatMap((type) => children(type, "condition"));

/** The conditions that a device type needs to be true of another. */
function conditionsAskedOf(other, type) {
  const rows = children(type).filter(
    (row) => row.element === "condition" && row.conformance === "M",
  );
  return filled(rows.filter((row) => row.type.startsWith(`${other}.`)).map((row) => row.name));
}

function requirement(row, type, cluster) {
  const sort =
    { serverCluster: "server", clientCluster: "client", deviceType: "part" }[row.element] ??
    row.element;
  // A provisional cluster is never forced. A row that only narrows says nothing of presence.
  const rule = row.conformance?.replace("P, M", "P") ?? (row.constraint ? "desc" : "M");
  const properties = {
    conformance: unless(
      "M",
      respelled(rule, (word) => named(conditions, word)?.name),
    ),
  };
  if (sort === "feature") {
    const isIt = (each) => each.name === row.name || same(each.title, row.name);
    const feature = need(features(cluster).find(isIt), `${row.name} in ${type.name}`);
    return [sort, Number(feature.constraint), feature.name, properties];
  }
  if (cluster) {
    const element = need(named(elements(cluster, sort), row.name), `${row.name} in ${type.name}`);
    properties.constraint = new ClusterExport(cluster).constraint(row.constraint, element, {
      cluster,
    });
    return [sort, element.id, element.name, properties];
  }
  const owner =
    sort === "part"
      ? undefined
      : need(
          clusters.find((each) => each.id === row.id),
          row.name,
        );
  const below = children(row).filter((child) => child.name !== "DeviceTypeList");
  if (sort === "part") properties.conditions = conditionsAskedOf(row.name, type);
  if (sort !== "client")
    properties.requires = filled(below.map((child) => requirement(child, type, owner)));
  return [sort, row.id, row.name, properties];
}

function deviceTypeRows(type) {
  const rows = children(type, "requirement").filter((row) => row.element !== "condition");
  const heading = {
    revision: named(children(named(rows, "Descriptor")), "DeviceTypeList")?.default[0].revision,
    classification: type.classification,
    conditions: filled(children(type, "condition").map((each) => each.name)),
    rootConditions: conditionsAskedOf("RootNode", type),
  };
  // The base type asks for Descriptor, so only what adds to that is kept.
  const addsNothing = ([, , name, properties]) => name === "Descriptor" && !properties.requires;
  return [
    [type.id === undefined ? "base" : "device type", type.id ?? 0, type.name, heading],
    ...rows.map((row) => requirement(row, type)).filter((row) => !addsNothing(row)),
  ];
}

const blocks = [
  ...byId(clusters.filter((cluster) => cluster.id !== undefined)).map((cluster) =>
    new ClusterExport(cluster).rows(),
  ),
  ...deviceTypes.toSorted((a, b) => (a.id ?? 0) - (b.id ?? 0)).map(deviceTypeRows),
];
for (const rows of blocks) console.log(rows.map((row) => JSON.stringify(row)).join("\n "));
