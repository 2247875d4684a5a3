// Loads a trace into Perfetto's trace processor, and prints the one text that a query selects.
//
//     node perfetto.js FOLDER TRACE SQL
//
// FOLDER is a build of Perfetto's viewer. Its engine is written for a web worker, and takes the
// messages of Perfetto's trace_processor.proto.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [folder, trace, sql] = process.argv.slice(2);

Object.assign(globalThis, {
    self: globalThis,
    location: { href: "" },
    importScripts() {},
    XMLHttpRequest: class {
        open(_method, name) { this.response = fs.readFileSync(path.join(folder, name)); }
        send() {}
    },
});
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);
const number = (tag, n) => Buffer.from([...varint(tag << 3), ...varint(n)]);
const nested = (tag, ...parts) => {
    const body = Buffer.concat(parts);
    return Buffer.concat([Buffer.from([...varint((tag << 3) | 2), ...varint(body.length)]), body]);
};
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
const marked = `select char(2, 2) || (${sql}) || char(3, 3)`;
const requests = [
    [APPEND, nested(101, fs.readFileSync(trace))],
    [FINALIZE],
    [QUERY, nested(103, nested(1, Buffer.from(marked)))],
];

const replies = [];
const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
self.onmessage({ data: port });
setImmediate(() => {
    requests.forEach(([method, ...rest], sequence) =>
        port.onmessage({ data: nested(1, number(1, sequence), number(2, method), ...rest) }));
    const text = Buffer.concat(replies).toString();
    const answer = /\x02\x02([ -~]*)\x03\x03/.exec(text);
    if (!answer) throw new Error(`no answer in ${JSON.stringify(text)}`);
    console.log(answer[1]);
});
