// Opaque IDs, format version 1, for Node.js. Copy this file into your service.
//
//	const orderIDs = codec("ord", process.env.OBJECTID_KEYS);
//	orderIDs.encode("66a0f1c27be4d9fa31c0ffee"); // "ord_…"
//	orderIDs.decode(text);                       // 24 hex digits, or it throws
"use strict";
const crypto = require("node:crypto");

const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const zeroID = "0".repeat(24);
const padding = "00000000";

// The keys are in hex and separated by commas, with the current one first.
function codec(prefix, keys) {
  if (!/^[a-z][a-z0-9]{0,15}$/.test(prefix)) throw new Error("opaque: bad prefix");
  const derived = (keys ?? "").split(",").map((key) => {
    if (!/^[0-9a-f]{64}$/i.test(key.trim())) throw new Error("opaque: want keys of 64 hex digits");
    return Buffer.from(crypto.hkdfSync("sha256", Buffer.from(key.trim(), "hex"), "", `objectid opaque v1 ${prefix}`, 32));
  });
  const aes = (create, key, hex) => create("aes-256-ecb", key, null).setAutoPadding(false).update(hex, "hex", "hex");

  return {
    encode(id) {
      if (!/^[0-9a-f]{24}$/i.test(id) || String(id) === zeroID) throw new Error("opaque: want an ObjectId that is not zero");
      let text = "";
      for (let n = BigInt("0x" + aes(crypto.createCipheriv, derived[0], id + padding)); text.length < 22; n /= 62n) {
        text = digits[Number(n % 62n)] + text;
      }
      return `${prefix}_${text}`;
    },

    decode(text) {
      if (typeof text === "string" && new RegExp(`^${prefix}_[0-9A-Za-z]{22}$`).test(text)) {
        const n = [...text.slice(-22)].reduce((n, c) => n * 62n + BigInt(digits.indexOf(c)), 0n);
        for (const key of n < 1n << 128n ? derived : []) {
          const block = aes(crypto.createDecipheriv, key, n.toString(16).padStart(32, "0"));
          if (block.endsWith(padding) && !block.startsWith(zeroID)) return block.slice(0, 24);
        }
      }
      throw new Error("opaque: invalid ID");
    },
  };
}

module.exports = { codec };
