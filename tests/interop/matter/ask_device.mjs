// A matter.js light, lock or bridge. `MatterJsDevice` in nodes.py is the other end.
import { createDevice, load, serve } from "./serve.mjs";

const { Endpoint } = load("@matter/main");
const { Matter } = load("@matter/main/model");
const { BridgedDeviceBasicInformationServer } = load(
  "@matter/main/behaviors/bridged-device-basic-information",
);
const { ColorControlServer } = load("@matter/main/behaviors/color-control");
const { AggregatorEndpoint } = load("@matter/main/endpoints/aggregator");
const device = (name) => load(`@matter/main/devices/${name}`);

const kinds = {
  light: () => [
    device("extended-color-light").ExtendedColorLightDevice.with(
      ColorControlServer.with("HueSaturation", "Xy", "ColorTemperature"),
    ),
    {
      levelControl: { currentLevel: 254 },
      colorControl: {
        remainingTime: 0,
        colorMode: 0,
        enhancedColorMode: 0,
        colorTempPhysicalMinMireds: 153,
        colorTempPhysicalMaxMireds: 500,
        colorTemperatureMireds: 250,
        coupleColorTempToLevelMinMireds: 153,
        startUpColorTemperatureMireds: null,
      },
    },
  ],
  lock: () => [
    device("door-lock").DoorLockDevice,
    { doorLock: { lockState: 1, lockType: 0, actuatorEnabled: true, operatingMode: 0 } },
  ],
  plug: () => [device("on-off-plug-in-unit").OnOffPlugInUnitDevice, {}],
  contact: () => [device("contact-sensor").ContactSensorDevice, {}],
  temperature: () => [
    device("temperature-sensor").TemperatureSensorDevice,
    { temperatureMeasurement: { measuredValue: 2100 } },
  ],
  bridge: () => [AggregatorEndpoint, {}],
};

const commands = [];
let node, main;

function recordCommands({ number }) {
  for (const cluster of node.protocol[number]) {
    const model = Matter.clusters(cluster.type.id);
    for (const [id, run] of Object.entries(cluster.commands)) {
      const { name } = model.commands.find((each) => each.isRequest && each.id === Number(id));
      cluster.commands[id] = (fields, session) => {
        commands.push({ endpoint: number, name: `${model.name}.${name}`, fields: fields ?? {} });
        return run(fields, session);
      };
    }
  }
}

async function add(id, kind) {
  const [type, state] = kinds[kind]();
  const endpoint = await main.add(type.with(BridgedDeviceBasicInformationServer), {
    id,
    ...state,
    bridgedDeviceBasicInformation: { nodeLabel: id, reachable: true },
  });
  recordCommands(endpoint);
  return endpoint.number;
}

await serve({
  async start(kind, options, bridged) {
    node = await createDevice(kind, options);
    const [type, state] = kinds[kind]();
    main = await node.add(new Endpoint(type, { id: "main", number: 1, ...state }));
    recordCommands(main);
    for (const [id, bridgedKind] of Object.entries(bridged)) await add(id, bridgedKind);
    await node.start();
    return { ...node.state.commissioning.pairingCodes, port: node.state.network.operationalPort };
  },
  add,
  remove: (id) => main.parts.get(id).delete(),
  state: (number, cluster) => ({ ...node.endpoints.for(number).state[cluster] }),
  set: (number, cluster, values) => node.endpoints.for(number).set({ [cluster]: values }),
  mistype(cluster, attribute, schema) {
    node.protocol[1][cluster].type.attributes[attribute].tlv = load("@matter/main/types")[schema];
  },
  commands: () => commands,
  fabrics: () => node.state.operationalCredentials.fabrics,
  stop: () => node.close(),
});
