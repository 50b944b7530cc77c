// Load the gzipped JSON chunks that row_listing.py embeds in the page or writes beside it.
const externalChunks = new Map();
const chunkPromises = new Map();

function loadExternalChunk(name) {
  const { promise, resolve, reject } = Promise.withResolvers();
  const script = document.createElement("script"); // fetch() cannot read a file: URL
  script.src = `rows/${name}.js`;
  script.onload = () => resolve(externalChunks.get(name));
  script.onerror = () =>
    reject(new Error(`These traces are in rows/${name}.js, which is missing. Keep the rows directory beside this page.`));
  document.head.append(script);
  return promise;
}

async function decodeChunk(name) {
  const binary = atob(document.getElementById(`chunk:${name}`)?.textContent ?? (await loadExternalChunk(name)));
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function loadChunk(name) {
  if (!chunkPromises.has(name)) chunkPromises.set(name, decodeChunk(name));
  return chunkPromises.get(name);
}
