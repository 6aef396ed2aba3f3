// The SDK's published test root, and a device's credentials under it.
import { createPrivateKey } from "node:crypto";
import { load, serve } from "./serve.mjs";

const { Crypto, Environment } = load("@matter/main");
const { AttestationCertificateManager, CertificationDeclaration, TestCert_PAA_NoVID_Cert } =
  load("@matter/main/protocol");

await serve({
  async credentials(vendor, product) {
    const crypto = Environment.default.get(Crypto);
    const issuer = await AttestationCertificateManager.create(crypto, vendor);
    const { keyPair, dac } = await issuer.getDACert(product);
    const { kty, crv, d, x, y } = keyPair;
    const key = createPrivateKey({ key: { kty, crv, d, x, y }, format: "jwk" });
    return {
      paa: TestCert_PAA_NoVID_Cert,
      pai: await issuer.getPAICert(),
      dac,
      "dac-key": key.export({ type: "pkcs8", format: "der" }),
      declaration: await CertificationDeclaration.generate(crypto, vendor, product),
    };
  },
});
