// What we expect of the suite's scenarios, where that is not simply "it passes".

export const REVISIONS = ["2025-11-25", "2026-07-28"];

/** What client.mjs prints once every command has ended as it should. */
export const COMPLETED = "completed";

/** Scenarios that no revision requires, and that must pass all the same. */
export const ALSO_REQUIRED = ["auth/client-credentials-basic", "json-schema-2020-12-preservation"];

const NO_ELICITATION = "needs elicitation, which we do not advertise";

/**
 * Exactly these checks of these scenarios fail.
 * @type {Record<string, { reason: string, checks: string[] } | undefined>}
 */
export const EXPECTED_FAILURES = {
  "elicitation-sep1034-client-defaults": {
    reason: NO_ELICITATION,
    checks: ["general", "string-default", "integer-default", "number-default", "enum-default", "boolean-default"].map(
      (check) => `client-elicitation-sep1034-${check}`,
    ),
  },
  "sep-2322-client-request-state": {
    reason: NO_ELICITATION,
    checks: ["sep-2322-client-request-state-echoed", "sep-2322-client-jsonrpc-id-different", "sep-2322-client-no-state-omitted"],
  },
};

/**
 * Scenarios in which the right outcome is an error. The suite accepts any, even a crash; we want this one.
 * @type {Record<string, RegExp | undefined>}
 */
export const MUST_END_WITH = {
  "auth/scope-retry-limit": /downstream_error: .*already asked for/,
  "auth/resource-mismatch": /auth_required: .*got metadata resource/,
  "auth/metadata-issuer-mismatch": /auth_required: .*does not match issuer/,
  "auth/iss-supported-missing": /auth_required: .*none was received/,
  "auth/iss-wrong-issuer": /auth_required: .*does not match expected issuer/,
  "auth/iss-unexpected": /auth_required: .*does not match expected issuer/,
  "auth/iss-normalized": /auth_required: .*does not match expected issuer/,
  "sep-2322-client-request-state": /downstream_error: /,
};
