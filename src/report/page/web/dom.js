// Makes elements. Text only ever becomes text nodes, so no name from a program can become markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens for the event that follows "on". False leaves one out.
 * @param {(Child | Child[])[]} children
 */
function furnish(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function")
            element.addEventListener(name.slice("on".length), value);
        else if (value !== undefined && value !== false)
            element.setAttribute(name, value === true ? "" : String(value));
    }
    for (const child of children.flat())
        if (child)
            element.append(child);
    return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
    return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes, ...children) {
    return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces what an element holds. Focus and scrolling carry over to the new elements that have the same `data-key`.
 * @param {Element} parent
 * @param {...(Child | Child[])} children
 */
export function refill(parent, ...children) {
    const focused = document.activeElement instanceof HTMLElement && parent.contains(document.activeElement)
        ? document.activeElement : null;
    const scrolled = new Map([...parent.querySelectorAll(".scrolls")].map(each => [each.getAttribute("data-key"), each.scrollTop]));
    parent.replaceChildren();
    furnish(parent, {}, children);
    for (const each of parent.querySelectorAll(".scrolls")) {
        const top = scrolled.get(each.getAttribute("data-key"));
        if (top)
            each.scrollTop = top;
    }
    const key = focused?.dataset.key;
    const heir = focused?.isConnected ? focused : key ? parent.querySelector(`[data-key="${CSS.escape(key)}"]`) : null;
    if (focused)
        (heir instanceof HTMLElement ? heir : parent.closest("main"))?.focus({preventScroll: true});
}

/**
 * @param {Child | Child[]} title
 * @param {...(Child | Child[])} children
 */
export function card(title, ...children) {
    return h("section", {class: "card"}, h("h2", {}, title), ...children);
}

/** @param {...(Child | Child[])} children */
export function note(...children) {
    return h("p", {class: "note"}, ...children);
}

/**
 * @param {string} colour The name of one of the style's variables.
 * @param {...Child} words
 */
export function swatch(colour, ...words) {
    return h("span", {class: "swatch"}, h("i", {style: `background: var(--${colour})`}), ...words);
}

/**
 * One bar, divided.
 * @param {{colour: string, amount: number, title: string}[]} parts
 */
export function splitBar(parts) {
    const whole = parts.reduce((sum, part) => sum + part.amount, 0);
    const shown = parts.filter(part => part.amount > 0.002 * whole);
    return h("div", {class: "split", role: "img", "aria-label": shown.map(part => part.title).join(", ")},
        shown.map(part => h("i", {title: part.title, style: `flex: ${100 * part.amount / whole}; background: var(--${part.colour})`})));
}

/**
 * @param {PointerEvent | null} event Null hides it.
 * @param {string[]} lines The first is its title.
 */
export function showTip(event, lines = []) {
    const tip = document.getElementById("tip") ?? document.body.appendChild(h("div", {id: "tip", role: "tooltip"}));
    tip.hidden = !event || !lines.length;
    if (!event || tip.hidden)
        return;
    refill(tip, lines.filter(Boolean).map(line => h("div", {}, line)));
    const left = Math.max(4, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 8));
    const below = event.clientY + 18;
    const top = below + tip.offsetHeight < innerHeight ? below : event.clientY - tip.offsetHeight - 10;
    tip.style.transform = `translate(${left}px, ${top}px)`;
}

/** @param {{message: string}[]} warnings */
export function warningList(warnings) {
    return warnings.length > 0 && card("What limits trust in this", warnings.map(each => h("p", {class: "warning"}, each.message)));
}
