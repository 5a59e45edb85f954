// What all forms share: success is told once it is true, and a refusal stays beside the fields.

import { html, useState } from "../vendor/libraries.js";
import { onSubmit } from "./basics.js";
import { toast } from "./toast.js";

/** `submit` makes a handler from work that resolves to the words for its success, or throws those for a refusal. */
export function useSubmission() {
  const [busy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState("");
  /** @param {(fields: Record<string, string>) => Promise<string>} work */
  const submit = (work) =>
    onSubmit(async (fields) => {
      setBusy(true);
      setRefusal("");
      await work(fields).then(toast, (error) => setRefusal(error.message));
      setBusy(false);
    });
  return { submit, busy, refusal, forget: () => setRefusal("") };
}

/** @param {{ of: string }} props */
export const Refusal = ({ of }) => of && html`<p class="refusal" role="alert">${of}</p>`;

// A browser cannot point at an error in a folded section, and would refuse the form without a word.
addEventListener("invalid", ({ target }) => unfold(/** @type {Element} */ (target)), { capture: true });

/** @param {Element} inner */
function unfold(inner) {
  for (let fold = inner.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null)
    fold.open = true;
}
