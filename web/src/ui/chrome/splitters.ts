// Resizable panes. A splitter trades `flex-grow` between the panes on its two sides.

const SMALLEST_SHARE = 0.12;
const KEY_STEP = 0.04;

function neighbour(
  splitter: Element,
  side: "previousElementSibling" | "nextElementSibling",
): HTMLElement {
  let element = splitter[side] as HTMLElement;
  while (element.hidden || element.role === "separator") element = element[side] as HTMLElement;
  return element;
}

function setUpSplitter(splitter: HTMLElement): void {
  const sideBySide = splitter.ariaOrientation === "vertical";
  const panes = () =>
    [
      neighbour(splitter, "previousElementSibling"),
      neighbour(splitter, "nextElementSibling"),
    ] as const;
  const growth = (pane: HTMLElement) => Number(getComputedStyle(pane).flexGrow);

  function share(): number {
    const [before, after] = panes();
    return growth(before) / (growth(before) + growth(after));
  }

  function setShare(wanted: number): void {
    const [before, after] = panes();
    const total = growth(before) + growth(after);
    const next = Math.min(Math.max(wanted, SMALLEST_SHARE), 1 - SMALLEST_SHARE);
    before.style.flexGrow = String(total * next);
    after.style.flexGrow = String(total * (1 - next));
    announce();
  }

  function announce(): void {
    splitter.ariaValueNow = String(Math.round(share() * 100));
  }

  splitter.addEventListener("focus", announce);
  splitter.addEventListener("pointerdown", (event) => {
    event.preventDefault();
    splitter.setPointerCapture(event.pointerId);
  });
  splitter.addEventListener("pointermove", (event) => {
    if (!splitter.hasPointerCapture(event.pointerId)) return;
    const [before, after] = panes();
    const { left, top } = before.getBoundingClientRect();
    const { right, bottom } = after.getBoundingClientRect();
    setShare(
      sideBySide ? (event.clientX - left) / (right - left) : (event.clientY - top) / (bottom - top),
    );
  });
  splitter.addEventListener("keydown", (event) => {
    const direction = (sideBySide ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"]).indexOf(
      event.key,
    );
    if (direction < 0) return;
    event.preventDefault();
    setShare(share() + (direction === 0 ? -KEY_STEP : KEY_STEP));
  });
}

export function setUpSplitters(frame: HTMLElement): void {
  frame.querySelectorAll<HTMLElement>(".splitter").forEach(setUpSplitter);
}
