// matter.js's setup codes, and its checks of attestation.
import { load, serve } from "./serve.mjs";

const { Crypto, Environment } = load("@matter/main");
const { VendorIdVerification } = load("@matter/main/behaviors/operational-credentials");
const { DeviceAttestationValidator, Paa } = load("@matter/main/protocol");
const { ManualPairingCodeCodec, QrPairingCodeCodec } = load("@matter/main/types");

await serve({
  writeManual: (code) => ManualPairingCodeCodec.encode(code),
  readManual: (text) => ManualPairingCodeCodec.decode(text),
  writeQr: (code, serialNumber) => {
    const tlvData = serialNumber ? QrPairingCodeCodec.encodeTlvData({ serialNumber }) : undefined;
    return QrPairingCodeCodec.encode([{ version: 0, ...code, tlvData }]);
  },

  vendorProof: (parts) => VendorIdVerification.dataToSign(parts).signatureData,

  // The ledger of certificates stands in for the one on the internet, and knows only `root`.
  async validate({ root, attestationChallenge }, answers) {
    const publicKey = Paa.fromAsn1(root).cert.ellipticCurvePublicKey;
    const dclCertificateService = {
      acceptsTestCertificates: true,
      getCertificate: () => ({}),
      getCertificateAsDer: () => root,
      isRevoked: () => false,
      lookupCdSigner: () => ({ publicKey }),
    };
    const crypto = Environment.default.get(Crypto);
    const context = { crypto, attestationChallenge, dclCertificateService };
    const { findings } = await DeviceAttestationValidator.validate(context, answers);
    return findings.map(({ type }) => type);
  },
});
