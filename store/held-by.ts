/** The process whose runtime holds a session or a workflow. */
export interface HeldBy {
  pid: number;
  hostname: string;
}
