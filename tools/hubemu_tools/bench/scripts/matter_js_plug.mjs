// The device that both peer controllers use. `Ends` in matter_ends.py is the other end.
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createDevice } from "./matter_js.mjs";
import { load, serve } from "./serve.mjs";

const { OnOffPlugInUnitDevice } = load("@matter/main/devices/on-off-plug-in-unit");
const { TestCert_PAA_NoVID_Cert } = load("@matter/main/protocol");

const node = await createDevice("plug", { passcode: 20202021, discriminator: 3840, port: 5540 });
const plug = await node.add(OnOffPlugInUnitDevice, { id: "main", number: 1 });

// When its last fabric goes, it resets itself and comes online again.
let isOpen = false;
node.lifecycle.online.on(() => void (isOpen = true));
node.lifecycle.commissioned.on(() => void (isOpen = false));
await node.start();

await serve({
  export_root: (folder) => writeFileSync(`${folder}/paa.der`, TestCert_PAA_NoVID_Cert),

  async invite() {
    while (!isOpen) await sleep(10);
    return node.state.commissioning.pairingCodes.manualPairingCode;
  },

  switch: (onOff) => plug.set({ onOff: { onOff } }),
});
