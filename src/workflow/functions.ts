/** JSONata's own functions, which it does not list. Any other `$name` is quietly nothing to it. */
export const FUNCTIONS =
  `abs append assert average base64decode base64encode boolean ceil clone contains count decodeUrl
  decodeUrlComponent distinct each encodeUrl encodeUrlComponent error exists filter floor formatBase
  formatInteger formatNumber fromMillis join keys length lookup lowercase map match max merge millis min
  not now number pad parseInteger power random reduce replace reverse round shuffle sift single sort split
  spread sqrt string substring substringAfter substringBefore sum toMillis trim type uppercase zip`.split(/\s+/);
