// The Export menu.

import { byId, h, percent, toast } from "./dom.js";
import { ask, request, state } from "./store.js";

const menu = byId("exports");

/** An exported graph labeller predicts without edges, so the page's estimate does not apply to it. */
async function onNewRows() {
  const { graph, estimate } = await ask("new-rows").catch(() => ({}));
  if (!graph) return "";
  if (estimate && state.status.multilabel) return `New rows have no edges. On their cells alone, expect a micro-F1 of ${percent(estimate[0])}.`;
  const [accuracy, low, high] = estimate?.map(percent) ?? [];
  return `New rows have no edges. ${estimate ? `On their cells alone, expect ${accuracy} (${low} to ${high}).` : "It may do far worse on them."}`;
}

menu.ontoggle = async ({ newState }) => {
  if (newState === "open") byId("new-rows").textContent = await onNewRows();
};

for (const choice of menu.children) {
  choice.onclick = async () => {
    const { file } = choice.dataset;
    menu.hidePopover();
    toast(`Preparing ${file}…`);
    try {
      const href = URL.createObjectURL(await (await request(`export/${file}`)).blob());
      h("a", { href, download: file }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
      const caveat = file.endsWith(".fsl") && (await onNewRows());
      toast(caveat ? [h("p", `Exported ${file}`), h("p", caveat)] : `Exported ${file}`);
    } catch (error) {
      toast(`Not exported. ${error.message}`, true);
    }
  };
}
