// Finds the arrangement and the size at which a whole diagram is on screen.

/** The classes of `styles/threads.css` that arrange a diagram. */
export type Arrangement = "downwards" | "across" | "across low";

/** Sizes of cells, as factors, largest first. */
const FITS = [2, 1.6, 1.3, 1.15, 1, 0.9, 0.8, 0.7, 0.62, 0.5, 0.38, 0.25];
const LARGEST = 1.3;
const LEAST_WITH_ALL_WORDS = 0.9;
const LEAST_WITH_NUMBERS = 0.62;
/** Another arrangement must give cells so much larger to displace an earlier one. */
const WORTH_A_CHANGE = 1.3;

/** The first arrangement is the one that suits the launch, and is kept if nothing fits. */
export function fitInto(scroller: HTMLElement, diagram: HTMLElement, ways: Arrangement[]): void {
  const largest = Number(getComputedStyle(diagram).getPropertyValue("--largest-fit")) || LARGEST;
  const fits = FITS.filter((fit) => fit <= largest);

  function apply(way: Arrangement, fit: number): void {
    diagram.className = `thread-diagram ${way}`;
    diagram.classList.toggle("brief", fit < LEAST_WITH_ALL_WORDS);
    diagram.classList.toggle("tight", fit < LEAST_WITH_NUMBERS);
    diagram.style.setProperty("--fit", String(fit));
  }

  /** 0 if none fits. Each try lays out thousands of cells, so it halves the candidates. */
  function largestFit(way: Arrangement, candidates: number[]): number {
    if (candidates.length === 0) return 0;
    const middle = candidates.length >> 1;
    apply(way, candidates[middle]);
    const { scrollWidth, clientWidth, scrollHeight, clientHeight } = scroller;
    return scrollWidth <= clientWidth && scrollHeight <= clientHeight
      ? largestFit(way, candidates.slice(0, middle)) || candidates[middle]
      : largestFit(way, candidates.slice(middle + 1));
  }

  let best = { way: ways[0], fit: 0 };
  for (const way of ways) {
    const fit = largestFit(
      way,
      fits.filter((each) => each > best.fit * WORTH_A_CHANGE),
    );
    if (fit) best = { way, fit };
    if (best.fit >= LEAST_WITH_ALL_WORDS) break;
  }
  apply(best.way, best.fit || LEAST_WITH_NUMBERS);
}
