// What is around every view: the navigation, the clock, and word of the connection.

import { clockControls } from "./clock.js";
import { drawer, h, setAttribute, setText, show } from "./dom.js";
import { activeFaults } from "./faults/active.js";
import { icon } from "./icons.js";
import { live } from "./live.js";
import { themeButton } from "./theme.js";
import { notice } from "./widgets.js";

const STATUS = { live: "Live", gone: "Hub is gone", "signed-out": "Signed out" };

export function shell(views, linkFailure) {
  const links = views.map((view) =>
    h("a", { href: `#${view.name}` }, icon(view.name), h("span", view.title)),
  );
  const [status, identity] = [h("span.status"), h(".identity")];
  const [title, subtitle, alert] = [h("h1"), h("p"), h(".alert", { role: "alert" })];
  const [clock, faults] = [clockControls(), activeFaults()];
  const main = h(
    "main",
    { tabindex: -1 },
    views.map((view) => view.element),
  );
  const element = h(
    ".shell",
    h("button.skip", { type: "button", onclick: () => main.focus() }, "Skip to the content"),
    h(
      "aside.rail",
      h(".brand", h("img", { src: "logo.svg", alt: "", width: 26, height: 26 }), "hubemu"),
      h("nav", { "aria-label": "Views" }, links),
      faults.element,
      h(".rail-foot", h(".rail-row", status, themeButton()), identity),
    ),
    h(".stage", h("header.top", h(".titles", title, subtitle), clock.element), alert, main),
  );
  const drawAlert = drawer(alert, alertFor);
  const drawIdentity = drawer(identity, ({ name, host, port, seed }) =>
    [name, `${host}:${port}`, `seed ${seed}`].map((line) => h("span", line)),
  );

  // What is inert loses the focus, which is given back unless the user has moved it on.
  let focused;
  function setUsable(isUsable) {
    if (!isUsable) focused = document.activeElement;
    main.inert = clock.element.inert = faults.element.inert = !isUsable;
    if (isUsable && document.activeElement === document.body) focused?.focus();
  }

  function update(current) {
    const isLive = live.status === "live";
    views.forEach((view, index) => {
      show(view.element, view === current);
      setAttribute(links[index], "aria-current", view === current && "page");
    });
    if (title.textContent !== current.title) scrollTo(0, 0);
    setText(title, current.title);
    setText(subtitle, current.subtitle);
    setText(status, STATUS[live.status]);
    setAttribute(element, "data-status", live.status);
    const name = `${isLive ? current.title : STATUS[live.status]} · hubemu`;
    if (document.title !== name) document.title = name;
    // A dialog that is out of sight, or out of use, would lock the whole page.
    const dialog = main.querySelector("dialog[open]");
    if (dialog && !(isLive && current.element.contains(dialog))) dialog.close();
    if (main.inert === isLive) setUsable(isLive);
    drawAlert({ status: live.status, linkFailure: linkFailure() });
    drawIdentity(live.info);
    clock.update();
    faults.update();
  }

  return { element, update };
}

function alertFor({ status, linkFailure }) {
  if (status === "gone") {
    const advice = [
      " This is the last that it showed. Start it again, as with ",
      code("hubctl run"),
    ];
    return notice("bad", h("strong", "The hub is gone."), advice, ", and the page reconnects.");
  }
  if (status === "signed-out") {
    const advice = [linkFailure && ` ${linkFailure}`, " Run ", code("hubctl dashboard"), " to sign in to it."];
    return notice("bad", h("strong", "The hub here does not know this browser."), advice);
  }
  return null;
}

// Gives a function that draws what stands in for the shell until the hub has first answered.
export function gateDrawer(gate) {
  const logo = gate.querySelector("img");
  return drawer(gate, ({ status, linkFailure }) => {
    if (status === "gone") {
      return [logo, h("h1", "The hub is gone"), h("p", "This page opens when it is back.")];
    }
    const why = linkFailure ? `${linkFailure} For a new link, run:` : "To open this page, run:";
    return [logo, h("h1", "Sign in from your terminal"), h("p", why), code("hubctl dashboard")];
  });
}

function code(text) {
  return h("code", text);
}
