"""Checks a page with axe. It is slow, so it sees each shape of a statement's line, and each look of a text, once."""

from axe_playwright_python.sync_playwright import Axe

_ALL_BUT_CONTRAST = """async known => {
    const shapeOf = line => [
        innerWidth, document.dir, matchMedia('(prefers-color-scheme: dark)').matches, document.body.className,
        ...new Set([line, ...line.querySelectorAll('*')].map(each => [each.parentNode.className, each.tagName,
            each.className, each.getAttributeNames(), !each.textContent.trim()].join()))].join();
    const lines = [...document.querySelectorAll('li.record')], shapes = lines.map(shapeOf);
    // The first is always looked at, since the order of the page's headings depends on it.
    const isKnown = (line, place) => place && [...known, ...shapes.slice(0, place)].includes(shapes[place]);
    const {violations} = await axe.run({include: [document.documentElement], exclude: lines.filter(isKnown)}, {
        rules: {'target-size': {enabled: true}, 'color-contrast': {enabled: false}},
        resultTypes: ['violations'], preload: false, selectors: false});
    return {violations, checked: shapes};
}"""
_CONTRAST = """async known => {
    const backgrounds = new Map([[null, '']]);
    const behind = each => {
        if (!backgrounds.has(each)) {
            const {backgroundColor, backgroundImage, opacity} = getComputedStyle(each);
            const layer = [backgroundColor, backgroundImage, opacity].join();
            backgrounds.set(each, (layer === 'rgba(0, 0, 0, 0),none,1' ? '' : layer) + behind(each.parentElement));
        }
        return backgrounds.get(each);
    };
    const lookOf = each => {
        const {color, webkitTextFillColor, textShadow, fontSize, fontWeight} = getComputedStyle(each);
        const size = parseFloat(fontSize) < 18 ? 'small' : fontSize + fontWeight; // Large text may be fainter.
        return [color, webkitTextFillColor, textShadow, size, behind(each)].join();
    };
    // Where axe gives no verdict, as on a disabled button, that settles the look only for elements of that kind.
    const kindOf = each => [lookOf(each), each.tagName, each.className, each.getAttributeNames()].join();
    const hasText = each => each.matches('input, select, textarea')
        || [...each.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
    const texts = new Map([...document.body.querySelectorAll('*')].reverse()
        .filter(each => hasText(each) && each.checkVisibility() && !known.has(lookOf(each)))
        .map(each => [kindOf(each), each]).filter(([kind]) => !known.has(kind)));
    if (!texts.size) return {violations: [], checked: []};
    const {violations, passes} = await axe.run([...texts.values()], {
        runOnly: ['color-contrast'], preload: false, selectors: false, elementRef: true});
    const passed = passes.flatMap(rule => rule.nodes.map(node => lookOf(node.element)));
    return {violations, checked: [...new Set([...passed, ...texts.keys()])]};
}"""
_checked = {_ALL_BUT_CONTRAST: set(), _CONTRAST: set()}


def assert_accessible(page):
    """Contrast is checked in both schemes, and the rest in the page's own."""
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "The page scrolls sideways."
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    _assert_no_fault(page, _ALL_BUT_CONTRAST)
    is_dark = page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
    for other_scheme in ("light", "dark") if is_dark else ("dark", "light"):
        _assert_no_fault(page, _CONTRAST)
        page.emulate_media(color_scheme=other_scheme)


def _assert_no_fault(page, check):
    # As one string, since Playwright is slow to pass many.
    found = page.evaluate(f"known => ({check})(new Set(known.split('\\n')))", "\n".join(_checked[check]))
    faults = [(each["id"], at["html"], at["failureSummary"]) for each in found["violations"] for at in each["nodes"]]
    assert not faults, faults
    _checked[check].update(found["checked"])
