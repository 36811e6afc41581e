// Keeps one whole version of the site, and answers from it. A new version is a new script: it is
// stored beside the old one, and takes over when the page asks or when all tabs have closed.

declare const self: ServiceWorkerGlobalScope;

/** Set by the build. */
declare const SITE: {
  version: string;
  /** Maps each path to the hash of its content, as `integrity` takes it. */
  files: Record<string, string>;
  /** Parts that are stored only once a page has used them. Each is the start of its assets' names. */
  keptOnUse: string[];
};

const { scope } = self.registration;
/** Several copies of the site may share an origin. */
const CACHE_PREFIX = `kernelpad ${scope} `;
const CACHE = CACHE_PREFIX + SITE.version;
/** Where each page is stored, by each of its addresses. Some hosts leave out the `.html`. */
const PAGES = new Map([
  [scope, scope],
  [`${scope}index.html`, scope],
  [`${scope}licences.txt`, `${scope}licences.txt`],
  ...Object.keys(SITE.files)
    .filter((path) => path.endsWith(".html"))
    .flatMap((path): [string, string][] => [
      [scope + path, scope + path],
      [scope + path.slice(0, -".html".length), scope + path],
    ]),
]);

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(takeOver()));
self.addEventListener("message", (event) => {
  if (event.data === "activate") void self.skipWaiting();
  else event.waitUntil(store((path) => partOf(path) === event.data));
});

self.addEventListener("fetch", (event) => {
  const { origin, pathname } = new URL(event.request.url);
  const url = origin + pathname;
  if (event.request.method !== "GET") return;
  const page = PAGES.get(url);
  if (page) {
    event.respondWith(answer(event.request, caches.match(page, { cacheName: CACHE })));
  } else if (url.startsWith(`${scope}assets/`)) {
    // An asset's name holds its hash, so any version's copy is the right one.
    event.respondWith(answer(event.request, caches.match(url, { ignoreVary: true })));
  }
});

async function answer(request: Request, stored: Promise<Response | undefined>): Promise<Response> {
  return (await stored) ?? fetch(request);
}

const partOf = (path: string) => SITE.keptOnUse.find((part) => path.startsWith(`assets/${part}-`));

/** With the parts that earlier versions have kept, so that what worked offline still does. */
async function install(): Promise<void> {
  const names = (await caches.keys()).filter((name) => name.startsWith(CACHE_PREFIX));
  const stored = await Promise.all(names.map(async (name) => (await caches.open(name)).keys()));
  const used = new Set(stored.flat().map(({ url }) => partOf(url.slice(scope.length))));
  await store((path) => !partOf(path) || used.has(partOf(path)));
}

/** Fails unless every file is this version's, as when the host is halfway through an upload. */
async function store(isWanted: (path: string) => boolean): Promise<void> {
  const download = async ([path, integrity]: [string, string]) => {
    const url = new URL(path, scope);
    const response = path.startsWith("assets/")
      ? ((await caches.match(url, { ignoreVary: true })) ?? (await fetch(url, { integrity })))
      : await fetch(url, { integrity, cache: "no-cache" });
    // A browser refuses to open a stored response that came by way of a redirect.
    return [url, response.redirected ? new Response(response.body, response) : response] as const;
  };
  const wanted = Object.entries(SITE.files).filter(([path]) => isWanted(path));
  const files = await Promise.all(wanted.map(download));
  const cache = await caches.open(CACHE);
  await Promise.all(files.map(([url, response]) => cache.put(url, response)));
}

/** The version before this one stays, for the tabs that still run it. */
async function takeOver(): Promise<void> {
  const names = (await caches.keys()).filter((name) => name.startsWith(CACHE_PREFIX));
  const older = names.filter((name) => name !== CACHE);
  await Promise.all(older.slice(0, -1).map((name) => caches.delete(name)));
  await self.clients.claim();
}

export {};
