// The random sample: drawing it, and showing how many predictions it certifies.

import { bar, button, count, h, notice, toast } from "./dom.js";
import { ask, setStatus, state } from "./store.js";

const exactly = (share) => `${+(100 * share).toFixed(4)}%`;

/** The state of the sample, as a sentence. */
function statusText() {
  const { left, predicts, sample } = state.status;
  const { precision, size, open, lacking, accepted, problem } = sample;
  if (problem) return problem;
  if (!size) return "Draw the random sample after you have labelled the examples to fit on.";
  if (open) return `Label ${count(open)} more of the sample's ${count(size, "item")}.`;
  if (!precision) return "Start the review with precision= to accept the most confident predictions.";
  const wanted = `a precision of ${exactly(precision)}`;
  if (lacking) return `No prediction is accepted: ${wanted} needs at least ${count(lacking)} more in the sample.`;
  if (sample.void) return "The labels have changed, so the certificate is void and no prediction is accepted.";
  if (accepted === null) return predicts ? "Waiting for the refit…" : "There are no predictions to test yet.";
  if (!accepted) return `No prediction is accepted: the sample of ${count(size)} does not show ${wanted} for any.`;
  return `Accepted: ${count(accepted, "prediction")}, at ${wanted} or more with 95% confidence. Left to review: ${count(left - accepted)}.`;
}

export function settledLines() {
  const { items, left, sample } = state.status;
  const settled = items - left + sample.accepted;
  return [
    h("h3", "Settled"),
    sample.accepted === null ? h("p.figure", "–") : h("p.figure", `${Math.floor((100 * settled) / items)}%`, h("small", ` ${count(settled)} labelled or accepted`)),
    sample.accepted !== null && bar(0, settled / items),
    h(sample.problem ? "p.warning" : "p.soft", statusText()),
  ];
}

/** What the Sample screen shows when it has no item to ask about. */
export function sampleNotice(reload) {
  const { size, lacking, problem, void: isVoid } = state.status.sample;
  const send = (path) => () => ask(path, {}).then((status) => (setStatus(status), reload()), (error) => toast(error.message, true));
  const action = lacking
    ? button(".primary", send("draw"), size ? `Draw ${count(lacking)} more` : `Draw ${count(lacking, "random item")}`)
    : isVoid && button(".primary", send("certify"), "Certify again");
  return notice(size ? "The sample is labelled" : "No sample yet", statusText(), !problem && action);
}
