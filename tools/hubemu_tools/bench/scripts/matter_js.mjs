// Makes matter.js's devices and its controller.
import { load } from "./serve.mjs";

const { ControllerBehavior, Seconds, ServerNode } = load("@matter/main");
const { ManualPairingCodeCodec, QrPairingCodeCodec } = load("@matter/main/types");

export const PATIENCE = Seconds(40);

// Without endpoints yet, and not started.
export function createDevice(kind, { passcode, discriminator, port }) {
  return ServerNode.create({
    id: kind,
    network: { port },
    commissioning: { passcode, discriminator },
    basicInformation: {
      vendorId: 0xfff1,
      vendorName: "matter.js",
      productId: 0x8000,
      productName: `Test ${kind}`,
      hardwareVersion: 1,
      softwareVersion: 1,
    },
  });
}

export async function startController() {
  const controller = await ServerNode.create(ServerNode.RootEndpoint.with(ControllerBehavior), {
    id: "controller",
    network: { port: 0 },
    commissioning: { enabled: false },
    controller: { adminFabricLabel: "matter.js" },
  });
  await controller.start();
  return controller;
}

export function commissionByCode(controller, code) {
  const { passcode, discriminator, shortDiscriminator } = code.startsWith("MT:")
    ? QrPairingCodeCodec.decode(code)[0]
    : ManualPairingCodeCodec.decode(code);
  const filter = discriminator === undefined ? { shortDiscriminator } : { discriminator };
  const options = { passcode, ...filter, timeout: PATIENCE, autoSubscribe: false };
  return controller.peers.commission(options);
}
