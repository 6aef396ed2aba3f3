// The matter.js controller. `Ends` in matter_ends.py is the other end.
import { commissionByCode, startController } from "./matter_js.mjs";
import { load, serve } from "./serve.mjs";

const { Read } = load("@matter/main/protocol");

const controller = await startController();
const power = Read({ attributes: [{ endpointId: 1, clusterId: 6, attributeId: 0 }] });

await serve({
  commission: async (code) => (await commissionByCode(controller, code)).id,

  async read(id, count) {
    const { interaction } = controller.peers.get(id);
    const values = [];
    for (let done = 0; done < count; done++) {
      // Or the device would leave out a value that the controller already has.
      for await (const chunk of interaction.read({ ...power, includeKnownVersions: true })) {
        for await (const { value } of chunk) values.push(value);
      }
    }
    return values;
  },

  remove: (id) => controller.peers.get(id).decommission(),
});
