// The search box. The script is the same on every page: it reads names from the rows, as text.
#include "ir/dump/html.h"

#include <nettle/base64.h>
#include <nettle/sha2.h>

static const char SCRIPT[] =
    "'use strict';\n"
    "const [controls, box, count, graph] = ['controls', 'search', 'count', 'graph']\n"
    "  .map(id => document.getElementById(id));\n"
    "const blocks = [...graph.querySelectorAll('details')];\n"
    "const nodes = [...graph.querySelectorAll('.node')].map(row => ({\n"
    "  row,\n"
    "  text: [...row.querySelectorAll('b, bdi, mark')]\n"
    "    .map(part => part.textContent).join(' ').toLowerCase(),\n"
    "}));\n"
    "let matches = [], current = -1, openBeforeSearch = null;\n"
    "\n"
    "function reveal(row) {\n"
    "  for (let block = row; (block = block.parentElement.closest('details'));) {\n"
    "    block.hidden = false;\n"
    "    block.open = true;\n"
    "  }\n"
    "}\n"
    "\n"
    "function filter() {\n"
    "  const words = box.value.toLowerCase().split(/\\s+/).filter(Boolean);\n"
    "  const searching = words.length > 0;\n"
    "  const matchesWord = (node, index) => word =>\n"
    "    /^%\\d+$/.test(word) ? word === `%${index}` : node.text.includes(word);\n"
    "  matches[current]?.classList.remove('current');\n"
    "  current = -1;\n"
    "  matches = [];\n"
    "  if (!openBeforeSearch) openBeforeSearch = blocks.map(block => block.open);\n"
    "  blocks.forEach((block, index) => {\n"
    "    block.hidden = searching;\n"
    "    block.open = openBeforeSearch[index];\n"
    "  });\n"
    "  if (!searching) openBeforeSearch = null;\n"
    "  nodes.forEach((node, index) => {\n"
    "    node.row.hidden = !words.every(matchesWord(node, index));\n"
    "    if (searching && !node.row.hidden) matches.push(node.row);\n"
    "  });\n"
    "  matches.forEach(reveal);\n"
    "  graph.classList.toggle('filtered', searching);\n"
    "  count.value = !searching ? ''\n"
    "    : matches.length ? `${matches.length} of ${nodes.length} nodes` : 'No node matches';\n"
    "  if (searching) graph.scrollIntoView();\n"
    "}\n"
    "\n"
    "function show(row) {\n"
    "  reveal(row);\n"
    "  row.scrollIntoView({block: 'center'});\n"
    "}\n"
    "\n"
    "function step(backwards) {\n"
    "  if (!matches.length) return;\n"
    "  matches[current]?.classList.remove('current');\n"
    "  current = backwards ? (current > 0 ? current : matches.length) - 1\n"
    "    : (current + 1) % matches.length;\n"
    "  matches[current].classList.add('current');\n"
    "  count.value = `Match ${current + 1} of ${matches.length}`;\n"
    "  show(matches[current]);\n"
    "}\n"
    "\n"
    "function endSearch(row) {\n"
    "  box.value = '';\n"
    "  filter();\n"
    "  if (row) show(row);\n"
    "}\n"
    "\n"
    "box.addEventListener('input', filter);\n"
    "box.addEventListener('keydown', event => {\n"
    "  if (event.isComposing) return;\n"
    "  if (event.key === 'Enter') step(event.shiftKey);\n"
    "  if (event.key !== 'Escape') return;\n"
    "  const row = matches[current];\n"
    "  endSearch(row);\n"
    "  if (row) location.hash = row.id;\n"
    "});\n"
    "document.addEventListener('keydown', event => {\n"
    "  if (event.key !== '/' || event.target === box || event.ctrlKey || event.metaKey) return;\n"
    "  event.preventDefault();\n"
    "  box.focus();\n"
    "  box.select();\n"
    "});\n"
    "document.addEventListener('click', event => {\n"
    "  const link = event.target.closest('a[href^=\"#n\"]');\n"
    "  if (link) endSearch(document.getElementById(link.hash.slice(1)));\n"
    "});\n"
    "for (const button of controls.querySelectorAll('button')) {\n"
    "  button.hidden = !blocks.length;\n"
    "  button.addEventListener('click', () => {\n"
    "    for (const block of blocks) block.open = button.id === 'unfold';\n"
    "    graph.scrollIntoView();\n"
    "  });\n"
    "}\n"
    "controls.hidden = false;\n";

void html_script(FILE *stream) {
    fprintf(stream, "<script>%s</script>\n", SCRIPT);
}

void html_controls(FILE *stream) {
    fputs("<nav id=\"controls\" hidden>\n<input id=\"search\" type=\"search\" autocomplete=\"off\" "
          "spellcheck=\"false\" aria-label=\"Search nodes\" "
          "placeholder=\"Search by name, operator or kind (press /)\">\n"
          "<output id=\"count\" for=\"search\"></output>\n<button id=\"unfold\">Unfold all</button>"
          "<button id=\"fold\">Fold all</button>\n</nav>\n",
          stream);
}

void html_script_source(FILE *stream) {
    struct sha256_ctx hash;
    uint8_t digest[SHA256_DIGEST_SIZE];
    char text[BASE64_ENCODE_RAW_LENGTH(SHA256_DIGEST_SIZE) + 1] = {0};
    sha256_init(&hash);
    sha256_update(&hash, sizeof SCRIPT - 1, (const uint8_t *)SCRIPT);
    sha256_digest(&hash, sizeof digest, digest);
    base64_encode_raw(text, sizeof digest, digest);
    fprintf(stream, "'sha256-%s'", text);
}
