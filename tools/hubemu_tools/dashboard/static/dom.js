// Builds elements. Text only ever enters the page as text nodes and attribute values.

const SVG = "http://www.w3.org/2000/svg";
let lastId = 0;

// `h("a.link", {href, onclick}, ...children)`. The attributes may be left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  return build(element, rest);
}

export function svg(tag, ...rest) {
  return build(document.createElementNS(SVG, tag), rest);
}

function build(element, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((each) => each || each === 0));
  return element;
}

// These write only what differs, since an idle page should cost the browser nothing.
export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

export function setAttribute(element, name, value) {
  if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
}

export function show(element, isShown) {
  if (element.hidden === Boolean(isShown)) element.hidden = !isShown;
}

// Gives a function that fills the element anew, if the data is not what it was last time.
export function drawer(element, draw) {
  let drawn;
  return (data) => {
    const text = JSON.stringify(data);
    if (text !== drawn) fill(element, draw(data));
    drawn = text;
  };
}

// Moves only the children that are out of place, as one that is moved loses the focus.
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

// Keeps one child for each item. `make` gives `{element, update?}`.
export function keyedList(parent, keyOf, make) {
  let views = new Map();
  return (items) => {
    const earlier = views;
    views = new Map();
    for (const item of items) {
      const view = earlier.get(keyOf(item)) ?? make(item);
      view.update?.(item);
      views.set(keyOf(item), view);
    }
    arrange(
      parent,
      [...views.values()].map((view) => view.element),
    );
  };
}

export function newId() {
  return `e${++lastId}`;
}
