// A rule's number opens its details without any script; this lets the rest of its line do so too.
for (const line of document.querySelectorAll(".leadline .rule > .line")) {
  line.onclick = (event) => {
    if (!event.target.closest("label") && getSelection().isCollapsed) line.querySelector("input").click();
  };
}
