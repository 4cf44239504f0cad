// CommonJS, since only a `require` of a fixed name is both lazy and synchronous, and is followed by bundlers.
import type * as RxJS from 'rxjs';

export = {
  Observable: (): typeof RxJS.Observable => require('rxjs/internal/Observable').Observable,
  Subject: (): typeof RxJS.Subject => require('rxjs/internal/Subject').Subject,
  Subscriber: (): typeof RxJS.Subscriber => require('rxjs/internal/Subscriber').Subscriber,
};
