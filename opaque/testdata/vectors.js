// An implementation of the opaque and sealed formats that shares no code with the Go one.
// It prints the test vectors:
//
//	node vectors.js > vectors.json
"use strict";
const crypto = require("node:crypto");

const digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

function base62(n) {
  let text = "";
  for (let i = 0; i < 22; i++, n /= 62n) text = digits[Number(n % 62n)] + text;
  return text;
}

// encrypt returns the number for 16 bytes in hex.
function encrypt(prefix, key, plain) {
  const derived = crypto.hkdfSync("sha256", Buffer.from(key, "hex"), "", "objectid opaque v1 " + prefix, 32);
  const cipher = crypto.createCipheriv("aes-256-ecb", Buffer.from(derived), null).setAutoPadding(false);
  return BigInt("0x" + cipher.update(plain, "hex", "hex") + cipher.final("hex"));
}

const encode = (prefix, key, id, pad = "00000000") => prefix + "_" + base62(encrypt(prefix, key, id + pad));

const key = Buffer.from(Array.from({ length: 32 }, (_, i) => i)).toString("hex");
const otherKey = crypto.createHash("sha256").update("another key").digest("hex");
const id = "66a0f1c27be4d9fa31c0ffee";

// The first ID whose text starts with two zeros, which must be kept.
let padded;
for (let n = 1; !padded; n++) {
  const candidate = n.toString(16).padStart(24, "0");
  if (encode("ord", key, candidate).startsWith("ord_00")) padded = candidate;
}

const valid = [];
for (const [prefix, k] of [["ord", key], ["u", key], ["abcdefghijklm012", otherKey]]) {
  for (const i of [id, "66a0f1c27be4d9fa31c0ffef", "000000000000000000000001", "ffffffffffffffffffffffff", padded]) {
    valid.push({ prefix, key: k, id: i, text: encode(prefix, k, i) });
  }
}

const good = encode("ord", key, id);
const invalid = Object.entries({
  "empty": "",
  "a raw ID": id,
  "a raw ID after the prefix": "ord_" + id,
  "no prefix": good.slice(4),
  "another prefix": encode("usr", key, id),
  "another prefix's number": "ord_" + encode("usr", key, id).slice(4),
  "another key": encode("ord", otherKey, id),
  "a prefix in upper case": "ORD" + good.slice(3),
  "a number in lower case": good.toLowerCase(),
  "a changed character": good.slice(0, -1) + "0",
  "too short": good.slice(0, -1),
  "too long": "ord_0" + good.slice(4),
  "a space": good + " ",
  "not a digit": good.slice(0, -1) + "-",
  "2^128": "ord_" + base62(1n << 128n),
  "a valid number plus 2^128": "ord_" + base62(encrypt("ord", key, id + "00000000") + (1n << 128n)),
  "first padding byte not zero": encode("ord", key, id, "01000000"),
  "last padding byte not zero": encode("ord", key, id, "00000001"),
  "the zero ID": encode("ord", key, "0".repeat(24)),
}).map(([why, text]) => ({ prefix: "ord", key, text, why }));

// seal returns the text for data in hex.
function seal(prefix, key, data) {
  const keys = Buffer.from(crypto.hkdfSync("sha256", Buffer.from(key, "hex"), "", "objectid sealed v1 " + prefix, 64));
  const tag = crypto.createHmac("sha256", keys.subarray(0, 32)).update(data, "hex").digest().subarray(0, 16);
  const body = crypto.createCipheriv("aes-256-ctr", keys.subarray(32), tag).update(data, "hex");
  return Buffer.concat([tag, body]).toString("base64url");
}

const sealed = [];
for (const [prefix, k] of [["cursor", key], ["u", otherKey]]) {
  for (const data of ["", "00", id, "ff".repeat(16), id.repeat(6)]) sealed.push({ prefix, key: k, data, text: seal(prefix, k, data) });
}

// The text for 12 bytes ends in a character with four spare bits.
const shut = seal("cursor", key, id);
const next = (c) => String.fromCharCode(c.charCodeAt(0) + 1);
const unopenable = Object.entries({
  "empty": "",
  "another prefix": seal("ord", key, id),
  "another key": seal("cursor", otherKey, id),
  "shorter than a tag": shut.slice(0, 20),
  "cut short": shut.slice(0, 36),
  "a changed tag": (shut[0] === "A" ? "B" : "A") + shut.slice(1),
  "a changed body": shut.slice(0, 30) + (shut[30] === "A" ? "B" : "A") + shut.slice(31),
  "spare bits set": shut.slice(0, -1) + next(shut.slice(-1)),
  "padding": shut + "==",
  "a line feed": shut + "\n",
  "a carriage return": shut.slice(0, 8) + "\r" + shut.slice(8),
}).map(([why, text]) => ({ prefix: "cursor", key, text, why }));

console.log(JSON.stringify({ command: "node vectors.js > vectors.json", valid, invalid, sealed, unopenable }, null, 2));
