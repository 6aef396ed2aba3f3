// Keeps the signing key. The browser can sign with it, and no script can read it back.

function inStore(mode, request) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("hubemu", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction("keys", mode);
      const asked = request(transaction.objectStore("keys"));
      transaction.oncomplete = () => resolve(asked.result);
      transaction.onabort = () => reject(transaction.error);
      opening.result.close();
    };
  });
}

let unstoredKey; // Where storage is refused, signing in lasts as long as the page.

// A second use of a code signs every browser out, so this one remembers what it has spent.
export async function hasSpent(code) {
  return code === (await inStore("readonly", (store) => store.get("code")).catch(() => {}));
}

export async function keepSecret(hex, code) {
  const bytes = Uint8Array.from(hex.match(/../g), (pair) => parseInt(pair, 16));
  const algorithm = { name: "HMAC", hash: "SHA-256" };
  const key = await crypto.subtle.importKey("raw", bytes, algorithm, false, ["sign"]);
  await inStore("readwrite", (store) => {
    store.put(code, "code");
    return store.put(key, "key");
  }).catch(() => (unstoredKey = key));
}

// Null if this browser has never signed in here.
export async function sign(text) {
  const key =
    unstoredKey ?? (await inStore("readonly", (store) => store.get("key")).catch(() => {}));
  if (!key) return null;
  const signature = await crypto.subtle.sign("HMAC", key, new TextEncoder().encode(text));
  return Array.from(new Uint8Array(signature), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );
}
