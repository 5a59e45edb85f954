// The parts of the page's address after the #, so that the browser's back button and a reload keep the place.

import { useEffect, useState } from "./vendor/libraries.js";

/** @param {string} base @param {string[]} parts */
export const linkTo = (base, ...parts) => [base, ...parts.map(encodeURIComponent)].join("/");

/** @param {string} part */
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => (setHash(location.hash), scrollTo(0, 0));
    addEventListener("hashchange", follow);
    setHash(location.hash);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash.slice(1).split("/").map(decoded);
}
