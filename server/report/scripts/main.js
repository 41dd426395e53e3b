// Puts the page together. A view is built when its tab is first chosen.

import { profile } from "report/data.js";
import { editor } from "report/editor.js";
import { bottomUpView, topDownView } from "report/views/call-trees.js";
import { deviceViews } from "report/views/device.js";
import { flameView } from "report/views/flame.js";
import { flatView } from "report/views/flat.js";
import { mpiViews } from "report/views/mpi.js";
import { placesView } from "report/views/places.js";
import { qualityView } from "report/views/quality.js";
import { rooflineViews } from "report/views/roofline.js";
import { scalingViews } from "report/views/scaling.js";
import { speedupViews } from "report/views/speedup.js";
import { button, element, onKeys } from "report/widgets/dom.js";
import { header } from "report/widgets/header.js";
import { sourcePane } from "report/widgets/source-pane.js";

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
