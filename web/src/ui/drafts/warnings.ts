// Says when a draft is not safe, and what to do about it.

import { computed, type ReadonlySignal } from "@preact/signals-core";
import { download } from "../dom";
import type { Notice } from "../notices";
import type { Workspace } from "../workspace";

export function setUpDraftWarnings({ notices, program, autosave }: Workspace): void {
  function warnWhile(holds: ReadonlySignal<boolean>, notice: Notice): void {
    holds.subscribe((now) =>
      now
        ? notices.notify({ ...notice, problem: true, isLasting: true })
        : notices.dismiss(notice.topic),
    );
  }
  const hasUnstored = computed(() => autosave.drafts.unstored.value.length > 0);
  const hasRefusedUpload = computed(() => autosave.uploadStates.value.includes("refused"));
  const isDeleted = computed(() => autosave.meddling.value === "deleted");
  const downloadText = () => download(`${autosave.stem()}.mlir`, program.source.peek());

  warnWhile(hasUnstored, {
    topic: "storage",
    text: "This browser's storage is full or blocked, so drafts last only until you close the page.",
    action: { label: "Download this text", run: downloadText },
  });
  warnWhile(hasRefusedUpload, {
    topic: "upload",
    text: "This browser's storage is full or blocked, so an uploaded array lasts only until you close the page.",
    action: { label: "Try again", run: () => autosave.storeUploads() },
  });
  warnWhile(isDeleted, {
    topic: "deleted",
    text: "Another tab has deleted this draft.",
    action: { label: "Save it again", run: () => autosave.write() },
  });
}
