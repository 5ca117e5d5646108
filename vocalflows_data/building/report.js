// The report's player. The vocals keep the time, and the accompaniment follows them.
const LEAD_IN_SECONDS = 1, MOST_DRIFT_SECONDS = 0.08;
const [player, heading, vocals, backing, mixing, missing, lyrics] = [
  "dialog", "#name", "#vocals", "#backing", "#mixing", "#missing", "#lyrics",
].map(selector => document.querySelector(selector));
let words = [], lit, frame;

function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), {textContent, className});
}

function play(audio) {
  audio.play().catch(() => {});  // a pause may interrupt it, and a missing file raises an "error" event
}

function playFrom(time) {
  vocals.currentTime = time;
  play(vocals);
}

function wordOf([text, start, end, doubtful]) {
  if (start === undefined) return text;
  const button = element("button", text, doubtful ? "doubtful" : "");
  button.title = `${start.toFixed(2)} to ${end.toFixed(2)} s`;
  button.onclick = () => playFrom(start + 0.001);  // the browser may round a time down
  words.push({button, start, end});
  return button;
}

function lineOf([flag, written]) {
  const line = element("p", "");
  for (const word of written) line.append(wordOf(word), " ");
  if (flag) line.append(element("small", flag));
  return line;
}

function openSong(id, at) {
  const song = JSON.parse(document.getElementById(`song-${id}`).textContent);
  words = [];
  heading.textContent = song.name;
  lyrics.lang = song.language;
  lyrics.replaceChildren(...song.lines.map(lineOf));
  missing.hidden = true;
  mixing.hidden = song.stems.length < 2;
  vocals.src = song.stems[0];
  if (!mixing.hidden) backing.src = song.stems[1];
  player.showModal();
  words.find(word => word.start >= at)?.button.scrollIntoView({block: "center"});
  playFrom(Math.max(0, at - LEAD_IN_SECONDS));
}

function lightWord() {
  const now = vocals.currentTime;
  const button = words.find(word => word.start <= now && now < word.end)?.button;
  if (button !== lit) {
    lit?.classList.remove("lit");
    button?.classList.add("lit");
    // Only when the word is out of sight, so that the lyrics do not move under the pointer.
    const word = button?.getBoundingClientRect(), view = lyrics.getBoundingClientRect();
    if (word && (word.top < view.top || word.bottom > view.bottom)) button.scrollIntoView({block: "center"});
    lit = button;
  }
  cancelAnimationFrame(frame);
  if (!vocals.paused) frame = requestAnimationFrame(lightWord);
}

function followVocals() {
  if (vocals.paused || mixing.hidden || !mixing.control.checked) return backing.pause();
  Object.assign(backing, {volume: vocals.volume, muted: vocals.muted, playbackRate: vocals.playbackRate});
  const drift = Math.abs(backing.currentTime - vocals.currentTime);
  if (!backing.seeking && drift > MOST_DRIFT_SECONDS) backing.currentTime = vocals.currentTime;
  if (backing.paused) play(backing);
}

for (const event of ["playing", "pause", "seeked", "timeupdate", "volumechange", "ratechange"]) {
  vocals.addEventListener(event, lightWord);
  vocals.addEventListener(event, followVocals);
}
mixing.onchange = followVocals;
vocals.onerror = () => { missing.hidden = false; };
player.onclose = () => vocals.pause();
document.addEventListener("click", ({target}) => {
  if (target.dataset.song) openSong(target.dataset.song, Number(target.dataset.at));
});
