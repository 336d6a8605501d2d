// Runs cases on onnxruntime-web's WebAssembly build: `node by_web.mjs CASE ...`. See compare.py.
import { readFileSync, writeFileSync } from "node:fs";
import * as ort from "onnxruntime-web";

ort.env.wasm.numThreads = 1;
ort.env.logLevel = "fatal";

async function answer(folder) {
  const feeds = {};
  for (const [name, { dims, data }] of Object.entries(JSON.parse(readFileSync(`${folder}/inputs.json`)))) {
    feeds[name] = new ort.Tensor(new Float32Array(Uint8Array.from(Buffer.from(data, "base64")).buffer), dims);
  }
  const session = await ort.InferenceSession.create(readFileSync(`${folder}/model.onnx`));
  const outputs = {};
  for (const [name, { type, dims, data }] of Object.entries(await session.run(feeds))) {
    if (type !== "string") {
      outputs[name] = { type, dims, data: Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString("base64") };
    }
  }
  await session.release();
  return outputs;
}

for (const folder of process.argv.slice(2)) {
  writeFileSync(`${folder}/outputs.json`, JSON.stringify(await answer(folder).catch(String)));
}
