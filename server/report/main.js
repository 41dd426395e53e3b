// Puts the page together. A view is built when its tab is first chosen.

import { bottomUpView, topDownView } from "./call-trees.js";
import { profile } from "./data.js";
import { deviceViews } from "./device.js";
import { button, element, onKeys } from "./dom.js";
import { editor } from "./editor.js";
import { flameView } from "./flame.js";
import { flatView } from "./flat.js";
import { header } from "./header.js";
import { mpiViews } from "./mpi.js";
import { placesView } from "./places.js";
import { qualityView } from "./quality.js";
import { rooflineViews } from "./roofline.js";
import { scalingViews } from "./scaling.js";
import { sourcePane } from "./source-pane.js";
import { speedupViews } from "./speedup.js";

const views = [
  { id: "places", title: "Best places", build: placesView },
  { id: "top-down", title: "Top-down", build: topDownView },
  { id: "bottom-up", title: "Bottom-up", build: bottomUpView },
  { id: "flat", title: "Flat", build: flatView },
  { id: "flame", title: "Flame graph", build: flameView },
  ...speedupViews(),
  ...mpiViews(),
  ...scalingViews(),
  ...rooflineViews(),
  ...deviceViews(),
  { id: "quality", title: "Quality", build: qualityView },
].map((view, index) => {
  const tab = button("tab", () => showView(index), view.title);
  tab.role = "tab";
  tab.setAttribute("aria-controls", `view-${view.id}`);
  const attributes = { id: `view-${view.id}`, role: "tabpanel", "aria-label": view.title };
  return { ...view, tab, panel: element("div", attributes) };
});

let shownView = 0;

/** @param {number} index */
function showView(index) {
  shownView = index;
  for (const view of views) {
    const isShown = view === views[index];
    view.tab.ariaSelected = String(isShown);
    view.tab.tabIndex = isShown ? 0 : -1;
    view.panel.hidden = !isShown;
  }
  const { id, panel, build } = views[index];
  if (!panel.firstChild) panel.append(build());
  if (editor) editor.setState(id);
  else history.replaceState(null, "", `#${id}`);
}

/** @param {number} index */
function focusView(index) {
  showView((index + views.length) % views.length);
  views[shownView].tab.focus();
}

const tabs = element(
  "nav",
  { role: "tablist", "aria-label": "Views" },
  views.map(({ tab }) => tab),
);
onKeys(tabs, {
  ArrowRight: () => focusView(shownView + 1),
  ArrowLeft: () => focusView(shownView - 1),
  Home: () => focusView(0),
  End: () => focusView(views.length - 1),
});

document.title = `${profile.run.command} · Looplens report`;
document.body.append(
  header(),
  tabs,
  element(
    "main",
    {},
    views.map(({ panel }) => panel),
    sourcePane,
  ),
);

const lastView =
  document.documentElement.dataset.view ?? editor?.getState() ?? location.hash.slice(1);
showView(
  Math.max(
    views.findIndex(({ id }) => id === lastView),
    0,
  ),
);
