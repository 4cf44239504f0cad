import { work } from '../../../work.js';

export async function POST(request) {
  return Response.json(await work(await request.json()));
}
