element.addEventListener("click", (event) => {
  const button = event.target.closest("button"), card = event.target.closest("[data-take]");
  if (!button) return;
  if ("more" in button.dataset) {
    const locked = card.querySelectorAll("[data-place][aria-pressed=true]");
    trigger("select", { take: card.dataset.take, keep: [...locked].map((word) => word.dataset.place) });
    return;
  }
  const pressed = String(button.getAttribute("aria-pressed") !== "true");
  button.setAttribute("aria-pressed", pressed);
  if ("backing" in button.dataset) {
    const player = card.querySelector("audio");
    player.src = button.dataset[pressed];
    player.play();
  }
});

function follow(player) {
  for (const strip of player.closest("[data-take]").querySelectorAll(".vf-strip")) {
    const share = (player.currentTime - strip.dataset.start) / (strip.dataset.end - strip.dataset.start);
    const isSounding = !player.paused && share >= 0 && share <= 1, roll = strip.parentElement;
    strip.style.setProperty("--head", isSounding ? `${100 * share}%` : "-100vw");
    if (isSounding) roll.scrollLeft = share * strip.offsetWidth - roll.clientWidth / 2;
  }
  if (!player.paused) requestAnimationFrame(() => follow(player));
}

// Media events do not bubble, so this one is caught on its way down.
element.addEventListener("play", (event) => {
  for (const other of document.querySelectorAll("audio")) if (other !== event.target) other.pause();
  follow(event.target);
}, true);
