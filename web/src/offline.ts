// Installs the service worker that keeps one whole version of the site for offline use.

/** Set by the build; relative to this script. */
declare const SERVICE_WORKER_SCRIPT: string;

/**
 * Call this after the first compile, so that its downloads do not delay the first WGSL.
 * `onUpdate` is called when a newer version is stored; its `apply` reloads the page into that one.
 */
export async function registerOffline(onUpdate?: (apply: () => void) => void): Promise<void> {
  const registration = await register();
  if (!registration) return;

  const offer = (worker: ServiceWorker) => {
    // With nothing active this is the first visit's own version.
    if (registration.active) onUpdate?.(() => reloadInto(worker));
  };
  const watch = (worker: ServiceWorker | null) =>
    worker?.addEventListener("statechange", () => worker.state === "installed" && offer(worker));

  if (registration.waiting) offer(registration.waiting);
  watch(registration.installing);
  registration.addEventListener("updatefound", () => watch(registration.installing));
}

/** Adds parts that few visitors need to the offline copy, now that they have been used. */
export async function keepOffline(
  ...parts: ("lab" | "sandbox" | "python-editor" | "pass-desk" | "compare")[]
): Promise<void> {
  try {
    const { active, waiting } = await navigator.serviceWorker.ready;
    for (const worker of [active, waiting]) for (const part of parts) worker?.postMessage(part);
  } catch {
    // As in `register`.
  }
}

/** Gives nothing where service workers are missing or blocked: the page then stays online. */
async function register(): Promise<ServiceWorkerRegistration | undefined> {
  try {
    return await navigator.serviceWorker.register(new URL(SERVICE_WORKER_SCRIPT, import.meta.url));
  } catch {
    // Insecure origins, private windows and some frames throw; some blockers answer with nothing.
    return undefined;
  }
}

function reloadInto(worker: ServiceWorker): void {
  if (worker.state === "installed") {
    worker.addEventListener("statechange", () => location.reload(), { once: true });
    worker.postMessage("activate");
  } else {
    location.reload(); // another tab has applied the update already
  }
}
