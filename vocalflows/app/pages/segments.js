const player = new Audio();

element.addEventListener("click", (event) => {
  const { audio, phoneme, page } = event.target.closest("button")?.dataset ?? {};
  if (phoneme) trigger("select", { phoneme, page });
  if (audio) {
    player.src = audio;
    player.play();
  }
});
