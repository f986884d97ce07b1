for (const section of document.querySelectorAll(".files")) {
  const body = section.querySelector("tbody");
  const rows = [...body.rows];
  const headings = [...section.querySelectorAll("th")];
  const collator = new Intl.Collator("en", { numeric: true });

  section.querySelector("input").addEventListener("input", ({ target }) => {
    const wanted = target.value.trim().toLowerCase();
    for (const row of rows) {
      row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    section.querySelector("output").textContent = `${shown} of ${rows.length} files`;
  });

  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      const numeric = heading.classList.contains("number");
      const keyed = rows.map((row) => {
        const text = row.cells[column].textContent;
        return [numeric ? text.replaceAll(",", "") : text, row];
      });
      keyed.sort(([a], [b]) => sign * collator.compare(a, b));
      body.replaceChildren(...keyed.map(([, row]) => row));
    });
  });
}
