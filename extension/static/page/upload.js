/** @typedef {HTMLInputElement & { tabwirePieces?: Blob[][] }} Input */

/**
 * Readies the input for an upload.
 * @this {Input}
 * @returns {{ takesFolder: boolean, isConnected: boolean }}
 */
export function describeInput() {
  delete this.tabwirePieces;
  return { takesFolder: this.webkitdirectory, isConnected: this.isConnected };
}

/**
 * @this {Input}
 * @param {number} file
 * @param {string} base64
 * @returns {void}
 */
export function appendFilePiece(file, base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  ((this.tabwirePieces ??= [])[file] ??= []).push(new Blob([bytes]));
}

/**
 * Builds the files from their pieces and hands them to the page, as its picker would have.
 * @this {Input}
 * @param {{ name: string, mimeType: string, modifiedMs: number, size: number }[]} files
 * @returns {void}
 */
export function deliverFiles(files) {
  const pieces = this.tabwirePieces ?? [];
  delete this.tabwirePieces;
  const transfer = new DataTransfer();
  for (const [index, { name, mimeType, modifiedMs, size }] of files.entries()) {
    const file = new File(pieces[index] ?? [], name, { type: mimeType, lastModified: modifiedMs });
    if (file.size !== size) throw new Error(`only ${file.size} of ${size} bytes arrived`);
    transfer.items.add(file);
  }
  this.files = transfer.files;
  this.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  this.dispatchEvent(new Event("change", { bubbles: true }));
}
