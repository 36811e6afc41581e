// The one script of the sandbox's frame. It starts the worker that runs the user's Python, and stands
// between that and the page. The worker has no document, so it cannot navigate or open a window.

import { BROKEN, MOST_ANSWER_LENGTH, MOST_PRINTS } from "./messages";

function relay(script: string, page: MessagePort): void {
  const worker = new Worker(URL.createObjectURL(new Blob([script], { type: "text/javascript" })));
  let [messagesLeft, lengthLeft] = [0, 0];
  function end(): void {
    worker.onmessage = null;
    worker.terminate();
    page.postMessage(BROKEN);
  }
  page.onmessage = ({ data }) => {
    [messagesLeft, lengthLeft] = [MOST_PRINTS + 1, MOST_ANSWER_LENGTH];
    worker.postMessage(data);
  };
  worker.onmessage = ({ data }) => {
    if (typeof data !== "string") return end();
    messagesLeft--;
    lengthLeft -= data.length;
    if (messagesLeft < 0 || lengthLeft < 0) end();
    else page.postMessage(data);
  };
  worker.onerror = (event) => {
    event.preventDefault();
    end();
  };
}

self.onmessage = ({ data, ports: [page], source }) => {
  if (source !== parent || origin !== "null") return;
  self.onmessage = null;
  relay(data, page);
};
