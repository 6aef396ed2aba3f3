// matter.js's message codec, SPAKE2+, certificates and fabrics, with no network.
import { load, serve } from "./serve.mjs";

const { Crypto, Environment } = load("@matter/main");
const { Bytes, Spake2p } = load("@matter/general");
const { Certificate, CertificateAuthority, Fabric, Icac, MessageCodec, Noc, Rcac } =
  load("@matter/main/protocol");

const crypto = Environment.default.get(Crypto);
const bytes = Bytes.of;
const big = (value) => (value === null ? undefined : BigInt(value));

await serve({
  encode(header, payloadHeader, payload) {
    const packetHeader = {
      sessionType: 0,
      sessionId: header.sessionId,
      messageId: header.messageId,
      sourceNodeId: big(header.sourceNodeId),
      destNodeId: big(header.destNodeId),
    };
    payloadHeader.ackedMessageId ??= undefined;
    const packet = MessageCodec.encodePayload({ packetHeader, payloadHeader, payload });
    return bytes(MessageCodec.encodePacket(packet));
  },

  decode: (datagram) => MessageCodec.decodePayload(MessageCodec.decodePacket(datagram)),

  async prove(passcode, stretching, context, y) {
    const { w0, w1 } = await Spake2p.computeW0W1(crypto, stretching, passcode);
    const spake = Spake2p.create(crypto, context, w0);
    const share = bytes(spake.computeX());
    const { Ke, hAY, hBX } = await spake.computeSecretAndVerifiersFromY(w1, share, y);
    return [share, Ke, hAY, hBX].map(bytes);
  },

  async check(passcode, stretching, context, x) {
    const { w0, L } = await Spake2p.computeW0L(crypto, stretching, passcode);
    const spake = Spake2p.create(crypto, context, w0);
    const share = bytes(spake.computeY());
    const { Ke, hAY, hBX } = await spake.computeSecretAndVerifiersFromX(L, x, share);
    return [share, Ke, hAY, hBX, Bytes.concat(Bytes.fromBigInt(w0, 32), L)].map(bytes);
  },

  async issue(csr, fabricId, nodeId, cats, intermediate) {
    const authority = await CertificateAuthority.create(crypto, intermediate);
    const key = await Certificate.getPublicKeyFromCsr(crypto, csr);
    const noc = await authority.generateNoc(key, big(fabricId), big(nodeId), cats);
    return [noc, authority.icacCert, authority.rootCert].map((each) => each && bytes(each));
  },

  // Gives the node certificate's X.509 form.
  async verify(noc, icac, rcac) {
    const [node, root] = [Noc.fromTlv(noc), Rcac.fromTlv(rcac)];
    const intermediate = icac ? Icac.fromTlv(icac) : undefined;
    await root.verify(crypto);
    await intermediate?.verify(crypto, root);
    await node.verify(crypto, root, intermediate);
    return bytes(node.asSignedDer());
  },

  async request() {
    const key = await crypto.createKeyPair();
    return [await Certificate.createCertificateSigningRequest(crypto, key), key.publicKey].map(bytes);
  },

  async derive(rootCert, operationalCert, identityProtectionKey, random, peer) {
    const { fabricId, nodeId } = Noc.fromTlv(operationalCert).cert.subject;
    const fabric = await Fabric.create(crypto, {
      fabricIndex: 1,
      fabricId,
      nodeId,
      rootCert,
      operationalCert,
      identityProtectionKey,
      keyPair: await crypto.createKeyPair(),
    });
    const destination = await fabric.currentDestinationIdFor(big(peer), random);
    const compressed = Bytes.fromBigInt(fabric.globalId, 8);
    return [compressed, fabric.operationalIdentityProtectionKey, destination].map(bytes);
  },
});
